package sqldb

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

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
