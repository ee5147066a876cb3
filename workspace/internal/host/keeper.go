package host

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox/relay"
)

const (
	// recordInterval is how often a keeper reads the record, and lossInterval how
	// often it asks the runtime, which may start a process.
	recordInterval = 200 * time.Millisecond
	lossInterval   = 3 * time.Second
	// drainTimeout is how long a keeper outlasts its sandbox to deliver its outbox entries.
	drainTimeout = time.Hour
	// probePatience outlasts those who hold a keeper's lock only to see if it is free.
	probePatience = 2 * time.Second
)

// Keep is the work of a detached keeper. It calls ready once the sandbox is kept.
func Keep(ctx context.Context, config Config, handover Handover, ready func()) error {
	config.Dir, config.CAFile = handover.Dir, handover.CAFile
	config.Secrets.Getenv = func(name string) string { return handover.Variables[name] }
	if config.Log == nil {
		log, err := os.OpenFile(filepath.Join(config.Dir, sandboxesDir, handover.Name, keeperLog), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer func() { _ = log.Close() }()
		config.Log = slog.New(slog.NewTextHandler(log, nil))
	}
	e, err := newExecutor(config)
	if err != nil {
		return err
	}
	f, err := e.folder(handover.Name)
	if err == nil {
		err = e.keep(ctx, f, ready)
	}
	return errors.Join(err, e.Close())
}

// keep does for one sandbox all that cannot wait for a command, until it stops.
func (e *Executor) keep(ctx context.Context, f folder, ready func()) error {
	probing, cancel := context.WithTimeout(ctx, probePatience)
	unlock, err := acquire(probing, f.path(keeperLock), filelock.Exclusive)
	cancel()
	if errors.Is(err, context.DeadlineExceeded) {
		ready() // Another keeper has the sandbox.
		return nil
	}
	if err != nil {
		return err
	}
	r, err := f.update(func(r *record) { r.Upkeep.Keeper, r.Upkeep.Lacks = newID(), e.lacks(*r) })
	if err == nil {
		err = e.serve(ctx, f, &r, ready)
	}
	unlock()
	if _, gone := f.read(); err == nil && errors.Is(gone, gitshelf.ErrNotFound) && r.needsKeeper() {
		e.abandon(ctx, f, r)
	}
	e.drainOutbox(ctx, r)
	return err
}

// serve leaves in last the last record that it saw.
func (e *Executor) serve(ctx context.Context, f folder, last *record, ready func()) error {
	r := *last
	s, err := e.site(f, r)
	if err != nil {
		return err
	}
	var duties sync.WaitGroup
	defer duties.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	if address := s.relayed(); address != "" {
		if err := relay.Serve(serving, filepath.Join(s.box.Mounts.Run, relaySocket), address); err != nil {
			return err
		}
	}
	e.servePublisher(serving, f, s, &duties)
	e.keepCaches(serving, r, &duties)
	e.serveReads(serving, s, &duties)
	duties.Go(func() { e.keepToken(serving, f) })
	duties.Go(func() {
		for timing.Sleep(serving, lossInterval) == nil {
			// Under ctx, so that reconciling is not cut short by the change that it makes.
			if _, err := e.current(ctx, f); err != nil && !errors.Is(err, gitshelf.ErrNotFound) && ctx.Err() == nil {
				e.Log.Warn("a sandbox could not be reconciled", "sandbox", f.name, "error", err)
			}
			e.deliver(serving)
		}
	})
	ready()
	waitUntilUnneeded(ctx, f, last)
	return nil
}

// waitUntilUnneeded returns when the sandbox needs this keeper no more: it has stopped, or
// another process has asked to take over.
func waitUntilUnneeded(ctx context.Context, f folder, last *record) {
	id := last.Upkeep.Keeper
	for last.needsKeeper() && last.Upkeep.Keeper == id && timing.Sleep(ctx, recordInterval) == nil {
		switch r, err := f.read(); {
		case err == nil && r.UID == last.UID:
			*last = r
		case err == nil || isAny(err, gitshelf.ErrNotFound, gitshelf.ErrConflict, gitshelf.ErrInternal):
			return
		}
	}
}

func (e *Executor) keepToken(ctx context.Context, f folder) {
	for ctx.Err() == nil {
		// By the wall clock, which goes on while the machine sleeps.
		if r, err := f.read(); err == nil && !e.now().Before(r.Grant.RenewAt) {
			e.renew(ctx, f, r)
		}
		_ = timing.Sleep(ctx, recordInterval)
	}
}

// drainOutbox delivers a stopped sandbox's last outbox entries, once its server is back.
func (e *Executor) drainOutbox(ctx context.Context, kept record) {
	for began := time.Now(); e.reaches(kept.Server) && e.hasQueued(kept.UID) && time.Since(began) < drainTimeout; {
		e.deliver(ctx)
		if !e.hasQueued(kept.UID) || timing.Sleep(ctx, lossInterval) != nil {
			return
		}
	}
}

// abandon ends a sandbox whose record was deleted by hand, as nobody else now can.
func (e *Executor) abandon(ctx context.Context, f folder, r record) {
	s, err := e.site(f, r)
	if err == nil && r.Start != "" {
		err = s.Remove(ctx, s.box)
	}
	if r.Grant.ID != "" && e.reaches(r.Server) {
		err = errors.Join(err, e.Server.RevokeToken(ctx, r.Plan.Project, r.Grant.ID))
	}
	if err != nil {
		e.Log.Warn("a sandbox whose folder is gone could not be ended", "sandbox", f.name, "error", err)
	}
}
