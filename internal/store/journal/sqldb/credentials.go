package sqldb

import (
	"context"
	"database/sql"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertSecret = `INSERT INTO secrets (id, hash, account, org, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET body = excluded.body`
	markSecretUsed     = `UPDATE secrets SET used_at = $2 WHERE id = $1 AND (used_at IS NULL OR used_at < $2)`
	selectSecret       = `SELECT body, account, hash, used_at FROM secrets WHERE id = $1`
	selectSecretByHash = `SELECT body, account, hash, used_at FROM secrets WHERE hash = $1`
	selectSecrets      = `SELECT body, account, hash, used_at FROM secrets WHERE account = $1 AND org = $2 ORDER BY id`
	selectOrgSecrets   = `SELECT body, account, hash, used_at FROM secrets WHERE account = '' ORDER BY org, id`

	insertPublicKey              = `INSERT INTO public_keys (id, fingerprint, account, body) VALUES ($1, $2, $3, $4)`
	deletePublicKey              = `DELETE FROM public_keys WHERE id = $1`
	markPublicKeyUsed            = `UPDATE public_keys SET used_at = $2 WHERE id = $1 AND (used_at IS NULL OR used_at < $2)`
	selectPublicKey              = `SELECT body, account, used_at FROM public_keys WHERE id = $1`
	selectPublicKeyByFingerprint = `SELECT body, account, used_at FROM public_keys WHERE fingerprint = $1`
	selectPublicKeys             = `SELECT body, account, used_at FROM public_keys WHERE account = $1 ORDER BY id`
)

func storeSecrets(s session, change journal.Change) error {
	for _, secret := range change.Secrets {
		body, err := encodeBody(secret.Secret)
		if err != nil {
			return err
		}
		if err := s.do(upsertSecret, secret.ID, secret.Hash, secret.Account, secret.Org, body); err != nil {
			return err
		}
	}
	return nil
}

// Secret implements journal.Directory.
func (db *DB) Secret(ctx context.Context, id string) (journal.Secret, error) {
	return firstRow(readAll(ctx, db, scanSecret, selectSecret, id))
}

// SecretByHash implements journal.Directory.
func (db *DB) SecretByHash(ctx context.Context, hash []byte) (journal.Secret, error) {
	return firstRow(readAll(ctx, db, scanSecret, selectSecretByHash, hash))
}

// Secrets implements journal.Directory.
func (db *DB) Secrets(ctx context.Context, account, org string) ([]journal.Secret, error) {
	return listDirectory(ctx, db, scanSecret, selectSecrets, account, org)
}

// ServiceSecrets implements journal.Directory.
func (db *DB) ServiceSecrets(ctx context.Context) ([]journal.Secret, error) {
	return readAll(ctx, db, scanSecret, selectOrgSecrets)
}

// MarkSecretUsed implements journal.Directory.
func (db *DB) MarkSecretUsed(ctx context.Context, id string, at time.Time) error {
	return db.write(ctx, func(s session) error { return s.do(markSecretUsed, id, nanos(at)) })
}

func scanSecret(rows *sql.Rows) (secret journal.Secret, err error) {
	var usedAt sql.NullInt64
	var account string
	secret.Secret, err = scanBody[gitshelf.Secret](rows, &account, &secret.Hash, &usedAt)
	secret.Account, secret.LastUsedAt = account, timeOf(usedAt)
	return secret, err
}

func storePublicKeys(s session, change journal.Change) error {
	for _, id := range change.RemovedKeys {
		if err := s.do(deletePublicKey, id); err != nil {
			return err
		}
	}
	for _, key := range change.AddedKeys {
		body, err := encodeBody(key)
		if err != nil {
			return err
		}
		if err := s.do(insertPublicKey, key.ID, key.Fingerprint, key.Account, body); err != nil {
			return err
		}
	}
	return nil
}

// PublicKey implements journal.Directory.
func (db *DB) PublicKey(ctx context.Context, id string) (gitshelf.PublicKey, error) {
	return firstRow(readAll(ctx, db, scanPublicKey, selectPublicKey, id))
}

// PublicKeyByFingerprint implements journal.Directory.
func (db *DB) PublicKeyByFingerprint(ctx context.Context, fingerprint string) (gitshelf.PublicKey, error) {
	return firstRow(readAll(ctx, db, scanPublicKey, selectPublicKeyByFingerprint, fingerprint))
}

// PublicKeys implements journal.Directory.
func (db *DB) PublicKeys(ctx context.Context, account string) ([]gitshelf.PublicKey, error) {
	return listDirectory(ctx, db, scanPublicKey, selectPublicKeys, account)
}

// MarkPublicKeyUsed implements journal.Directory.
func (db *DB) MarkPublicKeyUsed(ctx context.Context, id string, at time.Time) error {
	return db.write(ctx, func(s session) error { return s.do(markPublicKeyUsed, id, nanos(at)) })
}

func scanPublicKey(rows *sql.Rows) (gitshelf.PublicKey, error) {
	var usedAt sql.NullInt64
	var account string
	key, err := scanBody[gitshelf.PublicKey](rows, &account, &usedAt)
	key.Account, key.LastUsedAt = account, timeOf(usedAt)
	return key, err
}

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
