// Package sqldb keeps the journal in a SQL database.
//
// Statements use only what SQLite and PostgreSQL share. Opening, migrations and
// telling errors apart belong to each database, in a file of its own.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/semaphore"

	"github.com/gitshelf/gitshelf/internal/journal"
)

// DB is a journal.Journal.
type DB struct {
	readers, writers  *pool
	isUniqueViolation func(error) bool
	// pgConfig is nil for SQLite.
	pgConfig *pgx.ConnConfig
}

var _ journal.Journal = (*DB)(nil)

// These run for every request or every write, so they are prepared once.
var (
	hotReads = []string{
		selectProject, selectLiveProject, selectToken, selectDemand, selectReceipt,
		selectAccount, selectNamedAccounts, selectSecret, selectSecretByHash, selectPublicKey,
	}
	hotWrites = []string{
		insertReceipt, advanceProject, updateProject, insertEvent, insertEntry, insertEntryPack,
		upsertRefOwner, upsertToken, upsertDemand,
	}
)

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

// pool is a set of connections with the statements prepared on them.
type pool struct {
	conns    *sql.DB
	turns    *semaphore.Weighted
	prepared map[string]*sql.Stmt
}

func newPool(conns *sql.DB, size int) *pool {
	conns.SetMaxOpenConns(size)
	conns.SetMaxIdleConns(size)
	return &pool{conns: conns, turns: semaphore.NewWeighted(int64(size)), prepared: map[string]*sql.Stmt{}}
}

func (p *pool) prepare(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		prepared, err := p.conns.PrepareContext(ctx, statement)
		if err != nil {
			return fmt.Errorf("prepare %q: %w", statement, err)
		}
		p.prepared[statement] = prepared
	}
	return nil
}

// run does work when its turn comes. The context can end the wait but not the
// work, which is short: an interrupted statement could cost its connection, and
// would leave the outcome of a commit in doubt.
func (p *pool) run(ctx context.Context, work func(session) error) error {
	if err := p.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.turns.Release(1)
	return work(session{ctx: context.WithoutCancel(ctx), pool: p})
}

func (p *pool) transact(ctx context.Context, options *sql.TxOptions, work func(session) error) error {
	return p.run(ctx, func(s session) (err error) {
		if s.tx, err = p.conns.BeginTx(s.ctx, options); err != nil {
			return err
		}
		defer func() { _ = s.tx.Rollback() }() // Does nothing after a commit.
		if err := work(s); err != nil {
			return err
		}
		return s.tx.Commit()
	})
}

// write runs work in one durable transaction.
func (db *DB) write(ctx context.Context, work func(session) error) error {
	return db.writers.transact(ctx, nil, work)
}

// snapshot runs reads that must all see the same moment.
func (db *DB) snapshot(ctx context.Context, work func(session) error) error {
	return db.readers.transact(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}, work)
}
