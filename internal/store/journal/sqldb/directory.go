package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// This is the compare-and-swap: of two changes with one seq, one is inserted.
	insertAudit        = `INSERT INTO audit (seq, change_id, fingerprint, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`
	selectDirectorySeq = `SELECT COALESCE(MAX(seq), 0) FROM audit`
	selectLatestAudit  = `SELECT seq, change_id FROM audit ORDER BY seq DESC LIMIT 1`
	selectRecorded     = `SELECT body, fingerprint FROM audit WHERE change_id = $1`
	selectAudit        = `SELECT body FROM audit WHERE seq > $1 ORDER BY seq LIMIT $2`

	insertServerSecret = `INSERT INTO server_secrets (name, sealed) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`
	selectServerSecret = `SELECT sealed FROM server_secrets WHERE name = $1`
)

// Record implements journal.Directory.
func (db *DB) Record(ctx context.Context, change journal.Change) error {
	err := db.writeThroughDeadlocks(ctx, func(s session) error {
		for _, storePart := range []func(session, journal.Change) error{
			storeAudit, storeAccounts, storeSecrets, storePublicKeys, storeOrgMembers, storeSigningKeys,
			storeCredentials, storeOrgWebhooks, storeOrgShelves, storeNamespaces, storeAbsorption,
		} {
			if err := storePart(s, change); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("record %s: %w", change.Event.Type, err)
	}
	db.standbys.note(storedWrite{at: journal.Position{Seq: change.Event.Seq, UID: change.ID}})
	return nil
}

func storeAudit(s session, change journal.Change) error {
	latest, err := firstRow(all(s, scanColumn[int64], selectDirectorySeq))
	if err != nil {
		return err
	}
	if change.ID == "" || change.Event.Seq < 1 || change.Event.Seq > latest+1 {
		return errors.New("the change has no id, or its event is out of sequence")
	}
	return insertAuditEvent(s, change)
}

func insertAuditEvent(s session, change journal.Change) error {
	body, err := encodeBody(change.Event)
	if err != nil {
		return err
	}
	added, err := s.exec(insertAudit, change.Event.Seq, change.ID, []byte(change.Fingerprint), body)
	if err != nil || added > 0 {
		return err
	}
	switch earlier, err := all(s, scanRecorded, selectRecorded, change.ID); {
	case err != nil:
		return err
	case len(earlier) > 0:
		return journal.ErrDuplicateWrite
	}
	return journal.ErrMoved
}

// DirectorySeq implements journal.Directory.
func (db *DB) DirectorySeq(ctx context.Context) (int64, error) {
	latest, err := readAll(ctx, db, func(rows *sql.Rows) (at journal.Position, err error) {
		err = rows.Scan(&at.Seq, &at.UID)
		return at, err
	}, selectLatestAudit)
	if err != nil || len(latest) == 0 {
		return 0, err
	}
	return latest[0].Seq, db.standbys.confirm(ctx, storedWrite{at: latest[0]})
}

// Recorded implements journal.Directory.
func (db *DB) Recorded(ctx context.Context, changeID string) (journal.Recorded, error) {
	return firstRow(readAll(ctx, db, scanRecorded, selectRecorded, changeID))
}

func scanRecorded(rows *sql.Rows) (recorded journal.Recorded, err error) {
	recorded.Event, err = scanBody[gitshelf.AuditEvent](rows, &recorded.Fingerprint)
	return recorded, err
}

// Audit implements journal.Directory.
func (db *DB) Audit(ctx context.Context, after int64, limit int) ([]gitshelf.AuditEvent, error) {
	scan := func(rows *sql.Rows) (gitshelf.AuditEvent, error) { return scanBody[gitshelf.AuditEvent](rows) }
	return listDirectory(ctx, db, scan, selectAudit, after, rowLimit(limit))
}

// ServerSecret implements journal.Directory.
func (db *DB) ServerSecret(ctx context.Context, name string, candidate []byte) (sealed []byte, err error) {
	err = db.write(ctx, func(s session) (err error) {
		if err = s.do(insertServerSecret, name, candidate); err == nil {
			sealed, err = firstRow(all(s, scanColumn[[]byte], selectServerSecret, name))
		}
		return err
	})
	return sealed, err
}

const (
	upsertAccount = `INSERT INTO accounts (id, subject, email, removed, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET subject = excluded.subject, email = excluded.email, removed = excluded.removed, body = excluded.body`
	markClaimsSeen      = `UPDATE accounts SET claims_at = $2 WHERE id = $1 AND (claims_at IS NULL OR claims_at < $2)`
	selectAccount       = `SELECT body, claims_at FROM accounts WHERE id = ` + presentID
	selectAccounts      = `SELECT body, claims_at FROM accounts WHERE removed = $1 AND id > $2 ORDER BY id LIMIT $3`
	selectNamedAccounts = `SELECT body, claims_at FROM accounts WHERE id = ` + presentID + ` OR subject = $1 OR email = $2`
)

func storeAccounts(s session, change journal.Change) error {
	for _, account := range change.Accounts {
		body, err := encodeBody(account)
		if err != nil {
			return err
		}
		email := journal.EmailKey(account.Person().Email)
		if err := s.do(upsertAccount, account.ID, nullIfEmpty(account.Subject), nullIfEmpty(email), bit(!account.RemovedAt.IsZero()), body); err != nil {
			return err
		}
		if err := s.do(markClaimsSeen, account.ID, nanosIf(!account.ClaimsAt.IsZero(), account.ClaimsAt)); err != nil {
			return err
		}
	}
	return nil
}

// Account implements journal.Directory.
func (db *DB) Account(ctx context.Context, id string) (journal.Account, error) {
	return firstRow(readAll(ctx, db, scanAccount, selectAccount, id))
}

// Accounts implements journal.Directory.
func (db *DB) Accounts(ctx context.Context, removed bool, after string, limit int) ([]journal.Account, error) {
	return listDirectory(ctx, db, scanAccount, selectAccounts, bit(removed), after, rowLimit(limit))
}

// FindAccounts implements journal.Directory.
func (db *DB) FindAccounts(ctx context.Context, id, email string) ([]journal.Account, error) {
	found, err := readAll(ctx, db, scanAccount, selectNamedAccounts, id, journal.EmailKey(email))
	// An ORDER BY would tempt the planner to walk every account by id.
	slices.SortFunc(found, func(a, b journal.Account) int { return strings.Compare(a.ID, b.ID) })
	return found, err
}

// MarkClaimsSeen implements journal.Directory.
func (db *DB) MarkClaimsSeen(ctx context.Context, id string, at time.Time) error {
	return db.write(ctx, func(s session) error { return s.do(markClaimsSeen, id, nanos(at)) })
}

func scanAccount(rows *sql.Rows) (journal.Account, error) {
	var claimsAt sql.NullInt64
	account, err := scanBody[journal.Account](rows, &claimsAt)
	account.ClaimsAt = timeOf(claimsAt)
	return account, err
}
