package sqldb

import (
	"context"
	"errors"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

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
