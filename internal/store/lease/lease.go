// Package lease gives named work to one holder at a time, among all the servers
// that share a journal. A lease is renewed while it is held, and falls free one
// term after its holder dies.
//
// A server that has its journal to itself keeps its leases in memory, so they
// cost no write and end with the process.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Blobs is held by whoever deletes a blob that the journal ever named, or needs
// all of them to stay.
const Blobs = "blobs"

const (
	term       = 15 * time.Second
	renewEvery = 2 * time.Second
	// trustFor leaves a holder that cannot renew the time to stop before another starts.
	trustFor   = 12 * time.Second
	retryEvery = 250 * time.Millisecond
)

var (
	// ErrHeld means that another has the lease, in this server or another.
	ErrHeld = journal.ErrLeased
	// ErrLost is the cause of a holder's context ending, when another may have the lease.
	ErrLost = errors.New("the lease was lost")
)

// Store is the part of the journal that keeps leases.
type Store interface {
	Shared() bool
	TakeLease(ctx context.Context, lease journal.Lease, term time.Duration) error
	RenewLease(ctx context.Context, lease journal.Lease, term time.Duration) error
	ReleaseLease(ctx context.Context, lease journal.Lease) error
}

// Keeper holds one server's leases. It is safe for concurrent use.
type Keeper struct {
	store Store

	mu sync.Mutex
	// released has a channel for each name in use here, closed at its release.
	released map[string]chan struct{}
}

// NewKeeper returns a keeper that holds nothing.
func NewKeeper(store Store) *Keeper {
	return &Keeper{store: store, released: map[string]chan struct{}{}}
}

// Shared reports whether other servers may hold leases too.
func (k *Keeper) Shared() bool { return k.store.Shared() }

// Try takes the lease, or fails with ErrHeld. The work must run under held,
// which ends with ctx or when the lease is lost, and then call release.
func (k *Keeper) Try(ctx context.Context, name string) (held context.Context, release func(), err error) {
	if !k.claim(name) {
		return nil, nil, ErrHeld
	}
	held, end := context.WithCancelCause(ctx)
	giveBack := func() {}
	if k.store.Shared() {
		giveBack, err = k.take(ctx, journal.Lease{Name: name, Holder: rand.Text()}, func() { end(ErrLost) })
	}
	if err != nil {
		end(nil)
		k.free(name)
		return nil, nil, err
	}
	return held, sync.OnceFunc(func() {
		end(nil)
		giveBack()
		k.free(name)
	}), nil
}

// Wait is Try that waits for other holders, until ctx ends.
func (k *Keeper) Wait(ctx context.Context, name string) (held context.Context, release func(), err error) {
	for {
		if held, release, err = k.Try(ctx, name); !errors.Is(err, ErrHeld) {
			return held, release, err
		}
		k.mu.Lock()
		released := k.released[name]
		k.mu.Unlock()
		select {
		case <-released:
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (k *Keeper) claim(name string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.released[name] != nil {
		return false
	}
	k.released[name] = make(chan struct{})
	return true
}

func (k *Keeper) free(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.released[name])
	delete(k.released, name)
}

// take keeps the lease until giveBack, even after ctx ends: the work may still be stopping.
func (k *Keeper) take(ctx context.Context, lease journal.Lease, lose func()) (giveBack func(), err error) {
	asked := time.Now()
	if err := k.store.TakeLease(ctx, lease, term); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	renewing, stop := context.WithCancel(ctx)
	// A timer of its own, since a renewal may hang.
	distrust := time.AfterFunc(trustFor-time.Since(asked), lose)
	var renewer sync.WaitGroup
	renewer.Go(func() { k.renew(renewing, lease, distrust) })
	return func() {
		stop()
		renewer.Wait()
		distrust.Stop()
		ctx, cancel := context.WithTimeout(ctx, renewEvery)
		defer cancel()
		_ = k.store.ReleaseLease(ctx, lease) // Failing that, its term ends.
	}, nil
}

func (k *Keeper) renew(ctx context.Context, lease journal.Lease, distrust *time.Timer) {
	for timing.Sleep(ctx, renewEvery) == nil {
		asked := time.Now()
		switch err := k.store.RenewLease(ctx, lease, term); {
		case err == nil:
			distrust.Reset(trustFor - time.Since(asked))
		case errors.Is(err, journal.ErrLeased):
			distrust.Reset(0)
			return
		}
	}
}
