package sqldb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	selectSchemaVersion     = `SELECT MAX(version_id) FROM goose_db_version`
	selectUsed              = `SELECT EXISTS (SELECT 1 FROM projects) OR EXISTS (SELECT 1 FROM audit)`
	selectUnfinishedRestore = `SELECT id FROM restores WHERE epoch IS NULL ORDER BY id`
	selectFirstEpoch        = `SELECT COALESCE(MAX(epoch), 1) FROM restores`
	selectPackSizes         = `SELECT blob_key, size FROM entry_packs WHERE project_uid = $1 AND blob_key <> ''`
	insertRestore           = `INSERT INTO restores (id, epoch) VALUES ($1, $2)`
)

// An exported file is thrown away after any failure, so it needs no log.
var sqliteExportOptions = url.Values{"_pragma": {"journal_mode(OFF)", "synchronous(OFF)", "cache_size(-4096)"}}

// Export implements journal.Archive.
func (db *DB) Export(ctx context.Context, path string) error {
	err := withFile(ctx, path, sqliteExportOptions, func(file *sql.Tx, tables []table) error {
		return db.snapshot(patient(ctx), func(live session) error {
			if err := checkSameSchema(ctx, live.tx, file); err != nil {
				return err
			}
			if err := copyTables(ctx, tables, live.tx, file); err != nil {
				return classifySQLite(err) // a full disk is the likely cause
			}
			return nil
		})
	})
	if err != nil {
		return fmt.Errorf("copy the journal: %w", err)
	}
	return nil
}

// checkSameSchema stops a replica that a newer one has overtaken from leaving
// out the tables that it does not know.
func checkSameSchema(ctx context.Context, live, file *sql.Tx) error {
	var stored, known int64
	err := errors.Join(live.QueryRowContext(ctx, selectSchemaVersion).Scan(&stored), file.QueryRowContext(ctx, selectSchemaVersion).Scan(&known))
	if err == nil && stored != known {
		return fmt.Errorf("it has schema version %d, and this release knows %d: finish the upgrade of the replicas", stored, known)
	}
	return err
}

// withFile runs work in a transaction on a SQLite journal, which it first makes
// or brings up to date.
func withFile(ctx context.Context, path string, options url.Values, work func(*sql.Tx, []table) error) (err error) {
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	migrated, err := OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	if err := migrated.Close(); err != nil {
		return err
	}
	conns, err := sql.Open("sqlite", sqliteURI(path, options))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conns.Close()) }()
	return newPool(conns, 1).transact(ctx, sql.TxOptions{}, func(file session) error {
		tables, err := copiedTables(file)
		if err != nil {
			return err
		}
		return work(file.tx, tables)
	})
}

// BeginRestore implements journal.Archive.
func (db *DB) BeginRestore(ctx context.Context) (id string, err error) {
	err = db.write(ctx, func(s session) (err error) {
		if err := checkEmpty(s); err != nil {
			return err
		}
		if id, err = firstRow(all(s, scanColumn[string], selectUnfinishedRestore)); !errors.Is(err, journal.ErrNotFound) {
			return err
		}
		id = rand.Text()
		return s.do(insertRestore, id, nil)
	})
	return id, err
}

func checkEmpty(s session) error {
	if used, err := firstRow(all(s, scanColumn[bool], selectUsed)); err != nil || !used {
		return err
	}
	return journal.ErrNotEmpty
}

// UnfinishedRestore implements journal.Archive.
func (db *DB) UnfinishedRestore(ctx context.Context) (string, error) {
	return firstRow(readAll(ctx, db, scanColumn[string], selectUnfinishedRestore))
}

// FinishRestore implements journal.Archive.
func (db *DB) FinishRestore(ctx context.Context, path string) error {
	tables, err := ownTables(ctx, filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("fill the journal: %w", err)
	}
	err = withFile(ctx, path, sqliteReaderOptions, func(file *sql.Tx, _ []table) error {
		return db.write(patient(ctx), func(live session) error {
			if err := checkEmpty(live); err != nil {
				return err
			}
			return copyTables(ctx, tables, file, live.tx)
		})
	})
	if err != nil {
		return fmt.Errorf("fill the journal: %w", err)
	}
	return nil
}

// ownTables are this release's. A file's may be any, and the database may hold
// another program's.
func ownTables(ctx context.Context, scratchDir string) (tables []table, err error) {
	dir, err := os.MkdirTemp(scratchDir, "")
	if err != nil {
		return nil, err
	}
	err = withFile(ctx, filepath.Join(dir, "empty.db"), sqliteReaderOptions, func(_ *sql.Tx, own []table) error {
		tables = own
		return nil
	})
	return tables, errors.Join(err, os.RemoveAll(dir))
}

// FirstEpoch implements journal.Archive.
func (db *DB) FirstEpoch(ctx context.Context) (int64, error) {
	return firstRow(readAll(ctx, db, scanColumn[int64], selectFirstEpoch))
}

// ProjectUIDs lists every project, deleted or not.
func (db *DB) ProjectUIDs(ctx context.Context) ([]string, error) {
	return readAll(ctx, db, scanColumn[string], `SELECT uid FROM projects ORDER BY uid`)
}

// PackSizes has the keys of PackKeys, each with its blob's size.
func (db *DB) PackSizes(ctx context.Context, uid string) (map[string]int64, error) {
	sizes := map[string]int64{}
	return sizes, db.snapshot(ctx, func(s session) error {
		checkpoints, err := all(s, scanCheckpoint, selectCheckpoints, uid)
		if err != nil {
			return err
		}
		for _, checkpoint := range checkpoints {
			for _, pack := range checkpoint.Packs {
				sizes[pack.BlobKey] = pack.Size
			}
		}
		return s.each(func(rows *sql.Rows) error {
			var pack journal.Pack
			err := rows.Scan(&pack.BlobKey, &pack.Size)
			sizes[pack.BlobKey] = pack.Size
			return err
		}, selectPackSizes, uid)
	})
}
