package sqldb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// PostgreSQL commits first and waits for its synchronous standbys afterwards. If
// that wait is cut short, by our own timeout, an administrator or a restart of
// the primary, every session sees a write that a failover would lose. Nothing in
// the row says so.
//
// So a write is confirmed before it is shown to anyone, unless this server saw
// its commit succeed. To confirm, it commits a write of its own: the log is
// replicated in order, so that commit returns only when the standbys have all
// that came before it.

const (
	selectHasStandbys = `SELECT current_setting('synchronous_standby_names') <> ''`
	// A transaction must change a row, or its commit does not wait for the standbys.
	insertBarrier = `INSERT INTO leases (name, holder, expires_ms) VALUES ($1, '', 0)`
	deleteBarrier = `DELETE FROM leases WHERE name = $1`

	rememberedWrites = 1 << 14
)

var errNotReplicated = errors.New("the database's synchronous standby has not confirmed the latest writes")

// storedWrite is a position in a project, or with no uid in the audit log.
type storedWrite struct {
	projectUID string
	at         journal.Position
}

// standbys knows which writes are replicated. A nil *standbys is SQLite's, which has none.
type standbys struct {
	db        *DB
	confirmed *lru.Cache[storedWrite, struct{}]
	// warnings counts PostgreSQL's, which are how it says that a commit's wait was cancelled.
	warnings atomic.Uint64

	// One barrier runs at a time, under slot, and serves all who asked before it started.
	slot    chan struct{}
	started atomic.Uint64
	// hasAny and failure are the outcome of the last barrier, and belong to slot.
	hasAny  bool
	failure error
}

func newStandbys(db *DB) *standbys {
	confirmed, _ := lru.New[storedWrite, struct{}](rememberedWrites) // The size is positive.
	return &standbys{db: db, confirmed: confirmed, slot: make(chan struct{}, 1)}
}

func (r *standbys) onNotice(_ *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.SeverityUnlocalized == "WARNING" {
		r.warnings.Add(1)
	}
}

// commit runs a transaction, and succeeds only if the standbys have it.
func (r *standbys) commit(ctx context.Context, transact func() error) error {
	if r == nil {
		return transact()
	}
	warnings := r.warnings.Load()
	if err := transact(); err != nil || r.warnings.Load() == warnings {
		return err
	}
	if _, err := r.wait(ctx); err != nil {
		return outage.UnknownOutcome.Because(err)
	}
	return nil
}

// note remembers a write whose commit succeeded.
func (r *standbys) note(write storedWrite) {
	if r != nil {
		r.confirmed.Add(write, struct{}{})
	}
}

// confirm returns once the standbys have the writes, which the caller has just read.
func (r *standbys) confirm(ctx context.Context, writes ...storedWrite) error {
	if r == nil {
		return nil
	}
	var unknown []storedWrite
	for _, write := range writes {
		if _, known := r.confirmed.Get(write); !known {
			unknown = append(unknown, write)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	hasAny, err := r.wait(ctx)
	if err != nil {
		return err
	}
	for _, write := range unknown {
		// After a failover, the barrier ran on a new primary, which may lack what the old one showed.
		if hasAny && write.projectUID != "" {
			if held, err := journal.Holds(ctx, r.db, write.projectUID, write.at); err != nil {
				return err
			} else if !held {
				return outage.Database.Because(errNotReplicated)
			}
		}
		r.note(write)
	}
	return nil
}

// wait returns once the standbys, if there are any, have all that was visible when it was called.
func (r *standbys) wait(ctx context.Context) (hasAny bool, _ error) {
	startedBefore := r.started.Load()
	select {
	case r.slot <- struct{}{}:
		defer func() { <-r.slot }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if r.started.Load() == startedBefore {
		r.started.Add(1)
		// Others share the outcome, so this caller's deadline must not decide it.
		r.hasAny, r.failure = r.barrier(context.Background())
	}
	return r.hasAny, r.failure
}

func (r *standbys) barrier(ctx context.Context) (hasAny bool, err error) {
	if hasAny, err = firstRow(readAll(ctx, r.db, scanColumn[bool], selectHasStandbys)); !hasAny {
		return false, err
	}
	warnings, name := r.warnings.Load(), "barrier/"+rand.Text()
	err = r.db.writers.transact(ctx, sql.TxOptions{}, func(s session) error {
		if err := s.do(insertBarrier, name); err != nil {
			return err
		}
		return s.do(deleteBarrier, name)
	})
	if err == nil && r.warnings.Load() != warnings {
		err = errors.New("the wait for it was cancelled")
	}
	if err != nil {
		// Only as text: whether the barrier itself was stored is nobody's concern.
		return true, outage.Database.Because(fmt.Errorf("%w: %s", errNotReplicated, err.Error()))
	}
	return true, nil
}

// readProjects reads rows of projects, through which every request passes.
func (db *DB) readProjects(ctx context.Context, statement string, args ...any) ([]journal.Project, error) {
	projects, err := readAll(ctx, db, scanProject, statement, args...)
	if err != nil {
		return nil, err
	}
	return projects, db.confirmProjects(ctx, projects...)
}

func (db *DB) confirmProjects(ctx context.Context, projects ...journal.Project) error {
	if db.standbys == nil {
		return nil
	}
	return db.standbys.confirm(ctx, convert(projects, func(project journal.Project) storedWrite {
		return storedWrite{project.UID, project.Position()}
	})...)
}

// listDirectory reads rows that belong to no project, for a caller who will show them.
func listDirectory[T any](ctx context.Context, db *DB, scan scanner[T], statement string, args ...any) ([]T, error) {
	rows, err := readAll(ctx, db, scan, statement, args...)
	if err == nil && db.standbys != nil {
		_, err = db.DirectorySeq(ctx) // which confirms the latest change, and so all before it
	}
	return rows, err
}
