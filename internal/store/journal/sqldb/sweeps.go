package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	selectUnusedBlobs = `SELECT blob_key, since FROM unused_blobs WHERE project_uid = $1`
	deleteUnusedBlobs = `DELETE FROM unused_blobs WHERE project_uid = $1`
	insertUnusedBlob  = `INSERT INTO unused_blobs (project_uid, blob_key, since) VALUES ($1, $2, $3)`
	selectUnsettled   = `SELECT project_uid FROM unused_blobs UNION SELECT project_uid FROM lfs_objects WHERE state <> 'stored'`

	selectSweeps = `SELECT mark, began_at FROM sweeps ORDER BY number DESC`
	insertSweep  = `INSERT INTO sweeps (number, mark, began_at) VALUES ((SELECT COALESCE(MAX(number), 0) + 1 FROM sweeps), $1, $2)`
	trimSweeps   = `DELETE FROM sweeps WHERE number <= (SELECT MAX(number) FROM sweeps) - $1`
)

// UnusedBlobs implements journal.Upkeep.
func (db *DB) UnusedBlobs(ctx context.Context, uid string) (map[string]time.Time, error) {
	since := map[string]time.Time{}
	return since, db.readers.run(ctx, func(s session) error {
		return s.each(func(rows *sql.Rows) error {
			var key string
			var at int64
			err := rows.Scan(&key, &at)
			since[key] = timeAt(at)
			return err
		}, selectUnusedBlobs, uid)
	})
}

// SetUnusedBlobs implements journal.Upkeep.
func (db *DB) SetUnusedBlobs(ctx context.Context, uid string, since map[string]time.Time) error {
	return db.write(ctx, func(s session) error {
		if err := s.do(deleteUnusedBlobs, uid); err != nil {
			return err
		}
		for key, at := range since {
			if err := s.do(insertUnusedBlob, uid, key, nanos(at)); err != nil {
				return err
			}
		}
		return nil
	})
}

// UnsettledProjects implements journal.Upkeep.
func (db *DB) UnsettledProjects(ctx context.Context) ([]string, error) {
	return readAll(ctx, db, scanColumn[string], selectUnsettled)
}

// Sweeps implements journal.Upkeep.
func (db *DB) Sweeps(ctx context.Context) ([]journal.Sweep, error) {
	return readAll(ctx, db, func(rows *sql.Rows) (sweep journal.Sweep, err error) {
		var at int64
		err = rows.Scan(&sweep.Mark, &at)
		sweep.At = timeAt(at)
		return sweep, err
	}, selectSweeps)
}

// AddSweep implements journal.Upkeep.
func (db *DB) AddSweep(ctx context.Context, sweep journal.Sweep) error {
	return db.write(ctx, func(s session) error {
		if err := s.do(insertSweep, sweep.Mark, nanos(sweep.At)); err != nil {
			return err
		}
		return s.do(trimSweeps, journal.KeptSweeps)
	})
}

const (
	sqliteHasSchema   = `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'audit')`
	postgresHasSchema = `SELECT to_regclass('audit') IS NOT NULL`
)

// CheckSQLiteEmpty fails with journal.ErrNotEmpty if the journal at path has had
// any write. It leaves the schema alone, for the release that wrote it.
func CheckSQLiteEmpty(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	conns, err := sql.Open("sqlite", sqliteURI(path, sqliteReaderOptions))
	if err == nil {
		err = errors.Join(checkEmptyAtAnySchema(ctx, conns, sqliteHasSchema), conns.Close())
	}
	if err != nil {
		return fmt.Errorf("read the journal %q: %w", path, err)
	}
	return nil
}

// CheckPostgresEmpty is CheckSQLiteEmpty for the database at a postgres:// URL.
func CheckPostgresEmpty(ctx context.Context, url string) error {
	at, err := parseAddress(url)
	if err != nil {
		return err
	}
	conns := at.open(nil)
	if err := errors.Join(checkEmptyAtAnySchema(ctx, conns, postgresHasSchema), conns.Close()); err != nil {
		return fmt.Errorf("read the journal in the database %q at %s: %w", at.config.Database, at.config.Host, err)
	}
	return nil
}

func checkEmptyAtAnySchema(ctx context.Context, conns *sql.DB, selectHasSchema string) error {
	var hasSchema, used bool
	if err := conns.QueryRowContext(ctx, selectHasSchema).Scan(&hasSchema); err != nil || !hasSchema {
		return err
	}
	if err := conns.QueryRowContext(ctx, selectUsed).Scan(&used); err != nil || !used {
		return err
	}
	return journal.ErrNotEmpty
}
