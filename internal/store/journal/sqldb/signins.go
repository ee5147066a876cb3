package sqldb

import (
	"context"
	"database/sql"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	insertSignIn       = `INSERT INTO sessions (hash, expires_at, body) VALUES ($1, $2, $3)`
	selectSignIn       = `SELECT body, hash FROM sessions WHERE hash = $1`
	takeSignIn         = `DELETE FROM sessions WHERE hash = $1 RETURNING body, hash`
	deleteEndedSignIns = `DELETE FROM sessions WHERE expires_at <= $1`
)

// AddSession implements journal.Sessions.
func (db *DB) AddSession(ctx context.Context, added journal.Session) error {
	body, err := encodeBody(added)
	if err != nil {
		return err
	}
	return db.write(ctx, func(s session) error {
		if err := s.do(deleteEndedSignIns, nanos(added.CreatedAt)); err != nil {
			return err
		}
		return s.do(insertSignIn, added.Hash, nanos(added.ExpiresAt), body)
	})
}

// Session implements journal.Sessions.
func (db *DB) Session(ctx context.Context, hash []byte) (journal.Session, error) {
	return firstRow(readAll(ctx, db, scanSignIn, selectSignIn, hash))
}

// TakeSession implements journal.Sessions.
func (db *DB) TakeSession(ctx context.Context, hash []byte) (journal.Session, error) {
	var taken []journal.Session
	err := db.write(ctx, func(s session) (err error) {
		taken, err = all(s, scanSignIn, takeSignIn, hash)
		return err
	})
	return firstRow(taken, err)
}

func scanSignIn(rows *sql.Rows) (journal.Session, error) {
	var hash []byte
	found, err := scanBody[journal.Session](rows, &hash)
	found.Hash = hash
	return found, err
}
