package workqueue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/lease"
)

const (
	// sharedSweep bounds how long the work of a dead server lies idle once its lease is free.
	sharedSweep = 5 * time.Second
	lookEvery   = time.Second
)

// Share gives each key to one server at a time.
//
// A server that finds a key leased drops it. That loses nothing: its write was
// stored before it asked, and the holder looks again after it has let go.
type Share[Key comparable] struct {
	Leases *lease.Keeper
	// Name is that of the key's lease.
	Name func(Key) string
	// Look reads from the journal how a key stands.
	Look func(context.Context, Key) (Standing, error)
}

// Standing is how a key's holder learns of what was asked of another server.
type Standing struct {
	Due bool
	// Wait is how long the work is put off. No lease is held meanwhile.
	Wait time.Duration
	// Settings changing has the effect of Restart, and Asked growing that of Hurry.
	Settings string
	Asked    int64
}

// Recheck has the keys that match looked at now, where this server works on them.
func (p *Pool[Key]) Recheck(matches func(Key) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, w := range p.workers {
		if matches(key) {
			signal(w.recheck)
		}
	}
}

// share returns when the key has no work, or another server has the key.
func (p *Pool[Key]) share(key Key, w *worker) {
	for p.ctx.Err() == nil {
		p.begin(w, nil, nil)
		standing, err := p.config.Share.Look(p.ctx, key)
		if err == nil && standing.Due && standing.Wait <= 0 {
			err = p.hold(key, w)
		}
		switch {
		case errors.Is(err, lease.ErrHeld), err == nil && !standing.Due:
			return
		case err != nil && p.ctx.Err() == nil:
			p.config.Log.Warn("could not take up work", "work", p.config.Share.Name(key), "cause", err)
			w.pause(p.ctx, sharedSweep)
		case standing.Wait > 0:
			w.pause(p.ctx, min(standing.Wait, p.config.Sweep))
		}
	}
}

// hold keeps the lease through the backoff too, so that more servers make no more tries.
func (p *Pool[Key]) hold(key Key, w *worker) error {
	held, release, err := p.config.Share.Leases.Try(p.ctx, p.config.Share.Name(key))
	if err != nil {
		return err
	}
	defer release()
	p.persist(held, key, w)
	return nil
}

// watch follows a key's standing from now until stop.
func (p *Pool[Key]) watch(ctx context.Context, key Key, w *worker) (stop func(), _ error) {
	if !p.config.isShared() {
		return func() {}, nil
	}
	seen, err := p.config.Share.Look(ctx, key)
	if err != nil {
		return func() {}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { p.awaitChange(ctx, key, w, seen) })
	return func() { cancel(); watcher.Wait() }, nil
}

func (p *Pool[Key]) awaitChange(ctx context.Context, key Key, w *worker, seen Standing) {
	for {
		select {
		case <-time.After(lookEvery):
		case <-w.recheck:
		case <-ctx.Done():
			return
		}
		switch now, err := p.config.Share.Look(ctx, key); {
		case err != nil:
		case now.Settings != seen.Settings:
			p.Restart(ctx, key)
			return
		case now.Asked > seen.Asked:
			seen = now
			p.Hurry(key)
		}
	}
}

func (c Config[Key]) isShared() bool { return c.Share != nil && c.Share.Leases.Shared() }
