package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gitshelf/gitshelf/internal/base/outage"
)

// pool is a set of connections, each of which keeps the statements that it has prepared.
type pool struct {
	conns *sql.DB
	size  int
	free  *semaphore.Weighted
	// classify marks the driver's errors that are outages.
	classify func(error) error
	// patience bounds each wait for a database across a network. It is zero for a file.
	patience time.Duration
	// setUp, unless nil, runs first in each transaction.
	setUp func(session) error
}

// newPool returns one for SQLite, which newPostgresPool then adapts.
func newPool(conns *sql.DB, size int) *pool {
	conns.SetMaxOpenConns(size)
	conns.SetMaxIdleConns(size)
	return &pool{conns: conns, size: size, free: semaphore.NewWeighted(int64(size)), classify: classifySQLite}
}

// dropIdle closes the connections that whatever broke another has broken too.
func (p *pool) dropIdle() {
	p.conns.SetMaxIdleConns(0)
	p.conns.SetMaxIdleConns(p.size)
}

// run does work once a connection is free. Cancelling the context ends the wait but
// not the work, which is short: an interrupted statement could cost its
// connection, and would leave the outcome of a commit in doubt.
func (p *pool) run(ctx context.Context, work func(session) error) error {
	s, waiting := session{ctx: context.WithoutCancel(ctx), pool: p}, ctx
	if p.patience > 0 {
		s.watch = newWatchdog(ctx, p.patience)
		defer s.watch.end()
		s.ctx, waiting = s.watch.working, s.watch.waiting
	}
	if err := p.free.Acquire(waiting, 1); err != nil {
		return cmp.Or(ctx.Err(), outage.Database.Because(fmt.Errorf("all %d connections stayed busy", p.size)))
	}
	defer p.free.Release(1)
	return work(s)
}

func (p *pool) transact(ctx context.Context, options sql.TxOptions, work func(session) error) error {
	return p.run(ctx, func(s session) error {
		err := s.askAgainIfStale(func() (err error) {
			s.tx, err = p.conns.BeginTx(s.ctx, &options)
			return err
		})
		if err != nil {
			return err
		}
		defer func() {
			s.watch.start()
			_ = s.tx.Rollback() // Does nothing after a commit.
		}()
		if p.setUp != nil {
			if err := p.setUp(s); err != nil {
				return err
			}
		}
		if err := work(s); err != nil {
			return err
		}
		if err = s.ask(s.tx.Commit); !options.ReadOnly && errors.Is(err, outage.Database) {
			return outage.UnknownOutcome.Because(err)
		}
		return err
	})
}

// ask makes one call to the driver.
func (s session) ask(call func() error) error {
	s.watch.start()
	err := call()
	s.watch.stop()
	switch {
	case err == nil:
		return nil
	case s.ctx.Err() != nil:
		err = outage.Database.Because(context.Cause(s.ctx))
	default:
		err = s.pool.classify(err)
	}
	if errors.Is(err, outage.Database) {
		s.pool.dropIdle()
	}
	return err
}

// askAgainIfStale hides a pooled connection that died, as at a restart of the
// database. The call must change nothing.
func (s session) askAgainIfStale(call func() error) error {
	err := s.ask(call)
	if errors.Is(err, errConnectionLost) {
		return s.ask(call)
	}
	return err
}

// bulkPatience is for statements whose work grows with the data.
const bulkPatience = 30 * time.Minute

type patientKey struct{}

// patient lets the statements under ctx take as long as bulk work does.
func patient(ctx context.Context) context.Context { return context.WithValue(ctx, patientKey{}, true) }

// watchdog ends a session when the database has kept it waiting too long at a
// stretch, or at the caller's deadline. A nil watch never does.
type watchdog struct {
	// working ends only then, and waiting also when the caller cancels.
	working, waiting context.Context
	patience         time.Duration
	timer            *time.Timer
	running          bool
	end              func()
}

// newWatchdog starts its timer at once, so the wait for a connection counts toward the first statement's timeout.
func newWatchdog(ctx context.Context, patience time.Duration) *watchdog {
	if ctx.Value(patientKey{}) != nil {
		patience = bulkPatience
	}
	working, endDeadline := context.WithoutCancel(ctx), func() {}
	if deadline, ok := ctx.Deadline(); ok {
		working, endDeadline = context.WithDeadline(working, deadline)
	}
	working, endWork := context.WithCancelCause(working)
	waiting, endWait := context.WithCancel(ctx)
	timer := time.AfterFunc(patience, func() {
		endWork(fmt.Errorf("no answer for %v", patience))
		endWait()
	})
	return &watchdog{working: working, waiting: waiting, patience: patience, timer: timer, running: true, end: func() {
		timer.Stop()
		endWait()
		endWork(nil)
		endDeadline()
	}}
}

func (w *watchdog) start() {
	if w != nil && !w.running {
		w.running = true
		w.timer.Reset(w.patience)
	}
}

func (w *watchdog) stop() {
	if w != nil {
		w.running = false
		w.timer.Stop()
	}
}
