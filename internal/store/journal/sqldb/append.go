package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	insertReceipt = `INSERT INTO receipts (write_id, project_uid, fingerprint, first_seq, last_seq)
		VALUES ($1, $2, $3, $4, $5) ON CONFLICT (write_id) DO NOTHING`
	selectReceipt = `SELECT project_uid, fingerprint, first_seq, last_seq FROM receipts WHERE write_id = $1`
)

// Append implements journal.Journal.
func (db *DB) Append(ctx context.Context, write journal.Write, following ...journal.Write) error {
	if write.Purge != nil {
		ctx = patient(ctx) // It drops a whole history, and stores a name for each commit.
	}
	writes := append([]journal.Write{write}, following...)
	err := eachWrite(writes, checkWrite)
	if err == nil {
		err = db.writeThroughDeadlocks(ctx, func(s session) error {
			return eachWrite(writes, func(write journal.Write) error { return db.store(s, write) })
		})
	}
	if err != nil {
		return fmt.Errorf("append to project %q: %w", write.Project.Name, err)
	}
	db.standbys.note(storedWrite{write.Project.UID, writes[len(writes)-1].End()})
	return nil
}

func eachWrite(writes []journal.Write, do func(journal.Write) error) error {
	for _, write := range writes {
		if err := do(write); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) store(s session, write journal.Write) error {
	// The receipt goes first, so that a repeat is not taken for a lost race.
	if err := storeReceipt(s, write); err != nil {
		return err
	}
	if err := storeProject(s, write); db.isUniqueViolation(err) {
		return journal.ErrNameTaken
	} else if err != nil {
		return err
	}
	for _, storePart := range []func(session, journal.Write) error{
		storeEvents, storeEntry, storeRefOwners, storeTokens, storeDemands, storeAttention, storeProjectMembers,
		storeMirrors, storeProjectWebhooks, storePurge, storeOverview, storeOrigins,
	} {
		if err := storePart(s, write); err != nil {
			return err
		}
	}
	return nil
}

func checkWrite(write journal.Write) error {
	switch {
	case write.ID == "":
		return errors.New("the write has no id")
	case write.Project.UID == "" || write.Project.Name == "":
		return errors.New("the write's project lacks a uid or a name")
	case len(write.Events) == 0:
		return errors.New("the write has no event")
	}
	next := write.Project.Seq + 1
	if first := write.Events[0]; first.Restore != nil || first.Seq == write.Project.Epoch && write.Project.Seq == 0 {
		next = max(next, first.Seq)
	}
	for i, event := range write.Events {
		if want := next + int64(i); event.Seq != want {
			return fmt.Errorf("the write has event %d where %d is next", event.Seq, want)
		}
	}
	return nil
}

func lastSeq(write journal.Write) int64 { return write.End().Seq }

func storeReceipt(s session, write journal.Write) error {
	added, err := s.exec(insertReceipt,
		write.ID, write.Project.UID, []byte(write.Fingerprint), write.Events[0].Seq, lastSeq(write))
	if err == nil && added == 0 {
		return journal.ErrDuplicateWrite
	}
	return err
}

// Receipt implements journal.Journal.
func (db *DB) Receipt(ctx context.Context, writeID string) (journal.Receipt, error) {
	receipt, err := firstRow(readAll(ctx, db, scanReceipt, selectReceipt, writeID))
	if err != nil || db.standbys == nil {
		return receipt, err
	}
	// A receipt is taken for an acknowledgement. Reading the project's row, which is
	// as new or newer, confirms the write, unless a failover has lost it meanwhile.
	if _, err := db.readProjects(ctx, selectProject, receipt.ProjectUID); err != nil {
		return journal.Receipt{}, err
	}
	return firstRow(readAll(ctx, db, scanReceipt, selectReceipt, writeID))
}

func scanReceipt(rows *sql.Rows) (receipt journal.Receipt, err error) {
	err = rows.Scan(&receipt.ProjectUID, &receipt.Fingerprint, &receipt.FirstSeq, &receipt.LastSeq)
	return receipt, err
}

const (
	// presentID is $1, or the id of the account that absorbed it.
	presentID       = `COALESCE((SELECT account FROM absorbed_accounts WHERE id = $1), $1)`
	selectPresentID = `SELECT ` + presentID

	lockAccount = `UPDATE accounts SET removed = removed WHERE id = ` + presentID

	insertAbsorbed = `INSERT INTO absorbed_accounts (id, account) VALUES ($1, $2)`
	deleteAccount  = `DELETE FROM accounts WHERE id = $1`
	moveSecrets    = `UPDATE secrets SET account = $2 WHERE account = $1`
	movePublicKeys = `UPDATE public_keys SET account = $2 WHERE account = $1`
	copyMembers    = `INSERT INTO members (scope, principal, access) SELECT scope, $2, access FROM members WHERE principal = $1
		ON CONFLICT (scope, principal) DO UPDATE SET access = excluded.access WHERE members.access = 'read' OR excluded.access = 'admin'`
	deletePrincipal = `DELETE FROM members WHERE principal = $1`
)

func storeAbsorption(s session, change journal.Change) error {
	from, into := change.Absorbed.From, change.Absorbed.Into
	if from == "" {
		return nil
	}
	// This goes first, to wait for the writes that hold lockAccount.
	if err := s.do(deleteAccount, from); err != nil {
		return err
	}
	for _, statement := range []string{insertAbsorbed, moveSecrets, movePublicKeys} {
		if err := s.do(statement, from, into); err != nil {
			return err
		}
	}
	principal := principalKey(journal.Principal{Account: from})
	if err := s.do(copyMembers, principal, principalKey(journal.Principal{Account: into})); err != nil {
		return err
	}
	return s.do(deletePrincipal, principal)
}

// holdAccount returns the id of an account, or of the one that absorbed it, and
// keeps that true until the transaction ends.
func holdAccount(s session, id string) (string, error) {
	if err := s.do(lockAccount, id); err != nil {
		return "", err
	}
	return firstRow(all(s, scanColumn[string], selectPresentID, id))
}
