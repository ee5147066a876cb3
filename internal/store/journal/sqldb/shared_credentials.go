package sqldb

import (
	"context"
	"database/sql"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertSharedCredential = `INSERT INTO shared_credentials (org, name, body) VALUES ($1, $2, $3)
		ON CONFLICT (org, name) DO UPDATE SET body = excluded.body`
	deleteSharedCredential  = `DELETE FROM shared_credentials WHERE org = $1 AND name = $2`
	selectSharedCredential  = `SELECT body FROM shared_credentials WHERE org = $1 AND name = $2`
	selectSharedCredentials = `SELECT body FROM shared_credentials WHERE org = $1 ORDER BY name`
)

func storeCredentials(s session, change journal.Change) error {
	for _, credential := range change.Credentials {
		if err := storeSharedCredential(s, credential); err != nil {
			return err
		}
	}
	return nil
}

func storeSharedCredential(s session, credential journal.SharedCredential) error {
	if credential.SecretID == "" {
		return s.do(deleteSharedCredential, credential.Org, credential.Name)
	}
	body, err := encodeBody(credential)
	if err != nil {
		return err
	}
	return s.do(upsertSharedCredential, credential.Org, credential.Name, body)
}

func scanSharedCredential(rows *sql.Rows) (journal.SharedCredential, error) {
	return scanBody[journal.SharedCredential](rows)
}

// SharedCredential implements journal.Mirrors.
func (db *DB) SharedCredential(ctx context.Context, org, name string) (journal.SharedCredential, error) {
	return firstRow(readAll(ctx, db, scanSharedCredential, selectSharedCredential, org, name))
}

// SharedCredentials implements journal.Mirrors.
func (db *DB) SharedCredentials(ctx context.Context, org string) ([]journal.SharedCredential, error) {
	return listDirectory(ctx, db, scanSharedCredential, selectSharedCredentials, org)
}
