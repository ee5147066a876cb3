package sqldb

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/journal"
)

const (
	upsertAccount = `INSERT INTO accounts (id, subject, email, removed, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET subject = excluded.subject, email = excluded.email, removed = excluded.removed, body = excluded.body`
	selectAccount       = `SELECT body FROM accounts WHERE id = $1`
	selectAccounts      = `SELECT body FROM accounts WHERE removed = $1 AND id > $2 ORDER BY id LIMIT $3`
	selectNamedAccounts = `SELECT body FROM accounts WHERE id = $1 OR subject = $1 OR email = $2`
)

func storeAccounts(s session, change journal.Change) error {
	for _, account := range change.Accounts {
		body, err := encodeBody(account)
		if err != nil {
			return err
		}
		email := journal.EmailKey(account.Person().Email)
		if err := s.do(upsertAccount, account.ID, nullIfEmpty(account.Subject), nullIfEmpty(email), !account.RemovedAt.IsZero(), body); err != nil {
			return err
		}
	}
	return nil
}

// Account implements journal.Directory.
func (db *DB) Account(ctx context.Context, id string) (journal.Account, error) {
	return first(readAll(ctx, db, scanAccount, selectAccount, id))
}

// Accounts implements journal.Directory.
func (db *DB) Accounts(ctx context.Context, removed bool, after string, limit int) ([]journal.Account, error) {
	return readAll(ctx, db, scanAccount, selectAccounts, removed, after, rowLimit(limit))
}

// FindAccounts implements journal.Directory.
func (db *DB) FindAccounts(ctx context.Context, id, email string) ([]journal.Account, error) {
	found, err := readAll(ctx, db, scanAccount, selectNamedAccounts, id, journal.EmailKey(email))
	// An ORDER BY would tempt the planner to walk every account by id.
	slices.SortFunc(found, func(a, b journal.Account) int { return strings.Compare(a.ID, b.ID) })
	return found, err
}

func scanAccount(rows *sql.Rows) (journal.Account, error) { return scanBody[journal.Account](rows) }

func nullIfEmpty(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }
