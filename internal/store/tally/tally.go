// Package tally counts how often briefs use each lesson. A brief only adds to a count in
// memory, which goes to the journal every few seconds. So a crash loses the last few uses.
package tally

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	storeEvery = 5 * time.Second
	// lastPatience bounds the store at shutdown.
	lastPatience = 3 * time.Second
)

type uses = map[plumbing.Hash]journal.Use

// Counter is safe for concurrent use.
type Counter struct {
	Journal journal.Lessons
	Now     func() time.Time
	Log     *slog.Logger

	mu sync.Mutex
	// pending is by project uid.
	pending map[string]uses
	// storing keeps a reader from counting twice, or missing, what is on its way to the journal.
	storing sync.RWMutex
}

// Count notes one use of each of the blobs.
func (c *Counter) Count(uid string, blobs []plumbing.Hash) {
	used, now := uses{}, c.Now()
	for _, blob := range blobs {
		used[blob] = journal.Use{Count: 1, Last: now}
	}
	c.add(uid, used)
}

func (c *Counter) add(uid string, more uses) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == nil {
		c.pending = map[string]uses{}
	}
	if c.pending[uid] == nil && len(more) > 0 {
		c.pending[uid] = uses{}
	}
	addTo(c.pending[uid], more)
}

func addTo(sum, more uses) {
	for blob, use := range more {
		sum[blob] = sum[blob].Plus(use)
	}
}

// Uses returns a project's counts, with those that this server has yet to store.
func (c *Counter) Uses(ctx context.Context, uid string) (map[plumbing.Hash]journal.Use, error) {
	c.storing.RLock()
	defer c.storing.RUnlock()
	stored, err := c.Journal.Uses(ctx, uid)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	addTo(stored, c.pending[uid])
	return stored, nil
}

// Run stores the counts until ctx ends, and once more then.
func (c *Counter) Run(ctx context.Context) {
	for timing.Sleep(ctx, storeEvery) == nil {
		_ = c.store(ctx) // They are kept for the next round, and an outage is reported by others.
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastPatience)
	defer cancel()
	if err := c.store(ctx); err != nil {
		c.Log.Warn("could not store the last counts of lessons in briefs", "cause", err)
	}
}

func (c *Counter) store(ctx context.Context) (err error) {
	c.mu.Lock()
	projects := slices.Collect(maps.Keys(c.pending))
	c.mu.Unlock()
	for _, uid := range projects {
		err = errors.Join(err, c.storeProject(ctx, uid))
	}
	return err
}

func (c *Counter) storeProject(ctx context.Context, uid string) error {
	c.storing.Lock()
	defer c.storing.Unlock()
	c.mu.Lock()
	counts := c.pending[uid]
	delete(c.pending, uid)
	c.mu.Unlock()
	err := c.Journal.CountUses(ctx, uid, counts)
	if err != nil {
		c.add(uid, counts)
	}
	return err
}
