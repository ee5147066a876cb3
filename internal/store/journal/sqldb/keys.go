package sqldb

import (
	"context"
	"database/sql"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	insertSigningKey  = `INSERT INTO signing_keys (id, created_at, sealed) VALUES ($1, $2, $3)`
	deleteSigningKey  = `DELETE FROM signing_keys WHERE id = $1`
	selectSigningKeys = `SELECT id, created_at, sealed FROM signing_keys ORDER BY created_at DESC, id DESC`
)

// SigningKeys implements journal.Journal.
func (db *DB) SigningKeys(ctx context.Context) ([]journal.SigningKey, error) {
	return readAll(ctx, db, scanSigningKey, selectSigningKeys)
}

// AddSigningKey implements journal.Journal.
func (db *DB) AddSigningKey(ctx context.Context, key journal.SigningKey) error {
	return db.write(ctx, func(s session) error { return s.do(insertSigningKey, key.ID, nanos(key.CreatedAt), key.Sealed) })
}

func storeSigningKeys(s session, change journal.Change) error {
	for _, key := range change.SigningKeys {
		if err := s.do(insertSigningKey, key.ID, nanos(key.CreatedAt), key.Sealed); err != nil {
			return err
		}
	}
	return nil
}

// DeleteSigningKey implements journal.Journal.
func (db *DB) DeleteSigningKey(ctx context.Context, id string) error {
	return db.write(ctx, func(s session) error { return s.do(deleteSigningKey, id) })
}

func scanSigningKey(rows *sql.Rows) (key journal.SigningKey, err error) {
	var createdAt int64
	err = rows.Scan(&key.ID, &createdAt, &key.Sealed)
	key.CreatedAt = timeAt(createdAt)
	return key, err
}
