// Package workqueue runs the work that follows from writes, such as one mirror's
// or one webhook's. Each key has its own worker while it has work, so a slow
// one delays no other, and an idle one costs nothing.
//
// Nothing here is durable. Work reads its cursor from the journal, and Due finds
// there what a restart or another process left undone.
package workqueue

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
)

// Config is what a Pool needs.
type Config[Key comparable] struct {
	// Work catches a key up. After an error it runs again, with backoff.
	Work func(ctx context.Context, key Key) error
	// Due lists the keys that have work. It runs at the start and every Sweep, unless it is nil.
	Due     func(ctx context.Context) ([]Key, error)
	Sweep   time.Duration
	Backoff timing.Backoff
	// Share is nil for work that any number of servers may do at once.
	Share *Share[Key]
	// Log hears of Due's failures. Work reports its own.
	Log *slog.Logger
}

// Pool is safe for concurrent use.
type Pool[Key comparable] struct {
	config  Config[Key]
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	workers map[Key]*worker
}

type worker struct {
	// again is set when work arrives after the present run began.
	again          bool
	hurry, recheck chan struct{}
	interrupt      context.CancelFunc
	// runEnded is closed when the present run has returned.
	runEnded chan struct{}
}

// Start returns a pool that works until Close.
func Start[Key comparable](ctx context.Context, config Config[Key]) *Pool[Key] {
	if config.isShared() {
		config.Sweep = min(config.Sweep, sharedSweep)
	}
	p := &Pool[Key]{config: config, workers: map[Key]*worker{}}
	p.ctx, p.stop = context.WithCancel(ctx)
	if config.Due != nil {
		p.running.Go(p.sweep)
	}
	return p
}

// Close cancels all work and waits for it.
func (p *Pool[Key]) Close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.running.Wait()
}

// Wake makes sure that a run of the key begins after the call. It never blocks,
// and many calls make one run. A key that is backing off keeps waiting.
func (p *Pool[Key]) Wake(key Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wake(key)
}

// Hurry is Wake that also ends the backoff, as when its cause was mended.
func (p *Pool[Key]) Hurry(key Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.wake(key); w != nil {
		signal(w.hurry)
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Restart is Hurry that first cancels the run under way, as when what it works
// on was changed or removed. It returns when that run has, or when ctx ends.
func (p *Pool[Key]) Restart(ctx context.Context, key Key) {
	p.mu.Lock()
	var ended chan struct{}
	if w := p.workers[key]; w != nil && w.interrupt != nil {
		w.interrupt()
		ended = w.runEnded
	}
	p.mu.Unlock()
	p.Hurry(key)
	if ended != nil {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}

func (p *Pool[Key]) wake(key Key) *worker {
	w := p.workers[key]
	if w == nil {
		if p.ctx.Err() != nil {
			return nil
		}
		w = &worker{hurry: make(chan struct{}, 1), recheck: make(chan struct{}, 1)}
		p.workers[key] = w
		p.running.Go(func() { p.work(key, w) })
	}
	w.again = true
	return w
}

func (p *Pool[Key]) work(key Key, w *worker) {
	for done := false; !done && p.ctx.Err() == nil; done = p.retire(key, w) {
		if p.config.Share == nil {
			p.persist(p.ctx, key, w)
		} else {
			p.share(key, w)
		}
	}
}

// After is an error of Work whose retry waits at least that long, unless it is hurried.
func After(wait time.Duration, err error) error { return postponed{err, wait} }

type postponed struct {
	error
	wait time.Duration
}

func (p postponed) Unwrap() error { return p.error }

// persist returns when a run succeeds, or ctx ends.
func (p *Pool[Key]) persist(ctx context.Context, key Key, w *worker) {
	for retries := 0; ctx.Err() == nil; {
		stopWatching, err := p.run(ctx, key, w)
		if err == nil {
			stopWatching()
			return
		}
		later, _ := errors.AsType[postponed](err)
		hurried := w.pause(ctx, max(later.wait, p.config.Backoff.Delay(retries)))
		stopWatching()
		retries++
		if hurried {
			retries = 0
		}
	}
}

func (w *worker) pause(ctx context.Context, wait time.Duration) (hurried bool) {
	select {
	case <-time.After(wait):
	case <-w.hurry:
		return true
	case <-ctx.Done():
	}
	return false
}

// run leaves the key watched, so that a change also ends the backoff that follows.
func (p *Pool[Key]) run(ctx context.Context, key Key, w *worker) (stopWatching func(), err error) {
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	defer close(ended)
	p.begin(w, cancel, ended)
	if stopWatching, err = p.watch(ctx, key, w); err == nil {
		err = p.config.Work(running, key)
	}
	return stopWatching, err
}

// begin clears the pending wakes. The run reads the journal afterwards, so it covers them all.
func (p *Pool[Key]) begin(w *worker, interrupt context.CancelFunc, ended chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.again, w.interrupt, w.runEnded = false, interrupt, ended
	select {
	case <-w.hurry:
	default:
	}
}

func (p *Pool[Key]) retire(key Key, w *worker) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !w.again {
		delete(p.workers, key)
	}
	return !w.again
}

func (p *Pool[Key]) sweep() {
	for {
		keys, err := p.config.Due(p.ctx)
		if err != nil && p.ctx.Err() == nil {
			p.config.Log.Warn("could not look for work that is due", "cause", err)
		}
		for _, key := range keys {
			p.Wake(key)
		}
		if timing.Sleep(p.ctx, p.config.Sweep) != nil {
			return
		}
	}
}
