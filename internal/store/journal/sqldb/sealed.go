package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertVaultItem = `INSERT INTO vault (id, sealed) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed`
	selectVaultItem = `SELECT sealed FROM vault WHERE id = $1`
	deleteVaultItem = `DELETE FROM vault WHERE id = $1`
)

// sealedTables are all that hold sealed values.
var sealedTables = []struct {
	table, key string
	purpose    func(key string) string
}{
	{"vault", "id", journal.VaultPurpose},
	{"signing_keys", "id", journal.SigningKeyPurpose},
	{"server_secrets", "name", journal.ServerSecretPurpose},
}

// PutVaultItem implements journal.Sealed.
func (db *DB) PutVaultItem(ctx context.Context, id string, sealed []byte) error {
	return db.write(ctx, func(s session) error { return s.do(upsertVaultItem, id, sealed) })
}

// VaultItem implements journal.Sealed.
func (db *DB) VaultItem(ctx context.Context, id string) ([]byte, error) {
	return firstRow(readAll(ctx, db, scanColumn[[]byte], selectVaultItem, id))
}

// DeleteVaultItem implements journal.Sealed.
func (db *DB) DeleteVaultItem(ctx context.Context, id string) error {
	return db.write(ctx, func(s session) error { return s.do(deleteVaultItem, id) })
}

type sealedRow struct {
	key    string
	sealed []byte
}

func scanSealedRow(rows *sql.Rows) (row sealedRow, err error) {
	err = rows.Scan(&row.key, &row.sealed)
	return row, err
}

// Reseal implements journal.Sealed.
func (db *DB) Reseal(ctx context.Context, change func(purpose string, sealed []byte) ([]byte, error)) (replaced int, err error) {
	err = db.write(ctx, func(s session) error {
		replaced = 0
		for _, t := range sealedTables {
			// In order, so that two who reseal at once cannot deadlock.
			rows, err := all(s, scanSealedRow, fmt.Sprintf("SELECT %s, sealed FROM %s ORDER BY 1", t.key, t.table))
			if err != nil {
				return err
			}
			// The old value is compared, so that one stored meanwhile is not undone.
			update := fmt.Sprintf("UPDATE %s SET sealed = $3 WHERE %s = $1 AND sealed = $2", t.table, t.key)
			for _, row := range rows {
				resealed, err := change(t.purpose(row.key), row.sealed)
				if err == nil && resealed != nil {
					var changed int64
					changed, err = s.exec(update, row.key, row.sealed, resealed)
					replaced += int(changed)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return replaced, nil
}

const (
	ensureSetting = `INSERT INTO settings (name, value) VALUES ($1, '') ON CONFLICT (name) DO NOTHING`
	swapSetting   = `UPDATE settings SET value = $3 WHERE name = $1 AND value = $2`
	selectSetting = `SELECT value FROM settings WHERE name = $1`
)

// Setting implements journal.Settings.
func (db *DB) Setting(ctx context.Context, name string) (string, error) {
	value, err := firstRow(readAll(ctx, db, scanColumn[string], selectSetting, name))
	if errors.Is(err, journal.ErrNotFound) {
		return "", nil
	}
	return value, err
}

// SwapSetting implements journal.Settings.
func (db *DB) SwapSetting(ctx context.Context, name, old, value string) error {
	return db.write(ctx, func(s session) error {
		if err := s.do(ensureSetting, name); err != nil {
			return err
		}
		swapped, err := s.exec(swapSetting, name, old, value)
		if err == nil && swapped == 0 {
			return journal.ErrMoved
		}
		return err
	})
}
