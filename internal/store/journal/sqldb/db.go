// Package sqldb keeps the journal in a SQL database.
//
// Statements use only what SQLite and PostgreSQL share. Opening, migrations and
// telling errors apart belong to each database, in a file of its own.
package sqldb

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// DB is a journal.Journal.
type DB struct {
	readers, writers  *pool
	isUniqueViolation func(error) bool
	// postgres and standbys are nil for SQLite, which has no budget either.
	postgres *address
	budget   budget
	standbys *standbys
	// retryWrite is nil unless RetryWritesWith has set it.
	retryWrite func(write func() error) error
}

var _ journal.Journal = (*DB)(nil)

// Ping implements journal.Journal by reading a table.
func (db *DB) Ping(ctx context.Context) error {
	if _, err := db.Project(ctx, ""); err != nil && !errors.Is(err, journal.ErrNotFound) {
		return fmt.Errorf("reach the journal: %w", err)
	}
	return nil
}

// Close waits for the statements that are running, and closes the database.
func (db *DB) Close() error {
	return errors.Join(db.readers.conns.Close(), db.writers.conns.Close())
}

// RetryWritesWith has each write to a SQLite journal run through retry, which may make
// room on a full disk and run it again. Call it before the first write.
func (db *DB) RetryWritesWith(retry func(write func() error) error) { db.retryWrite = retry }

// write runs work in one durable transaction. Each statement sees what others
// have committed by then, whatever the database's default is. After a rollback,
// work may run again.
func (db *DB) write(ctx context.Context, work func(session) error) error {
	transact := func() error {
		return db.writers.transact(ctx, sql.TxOptions{Isolation: sql.LevelReadCommitted}, work)
	}
	if db.retryWrite != nil {
		return db.retryWrite(transact)
	}
	return db.standbys.commit(ctx, transact)
}

// snapshot runs reads that must all see the same moment.
func (db *DB) snapshot(ctx context.Context, work func(session) error) error {
	return db.readers.transact(ctx, sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}, work)
}

//go:embed migrations
var migrations embed.FS

func (db *DB) migrate(ctx context.Context, dialect goose.Dialect, dir string) error {
	scripts, err := fs.Sub(migrations, dir)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db.writers.conns, scripts, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	// Goose retries a failure for seconds; a bad file should say so at once.
	if err := provider.Ping(ctx); err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if stored > known {
		return refusal.Failure("a newer gitshelf wrote it (schema version %d, and this release knows up to %d)", stored, known).
			Fix("upgrade gitshelf, or restore a backup from before the upgrade")
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("update the schema: %w", err)
	}
	return nil
}
