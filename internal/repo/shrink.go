package repo

import (
	"context"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

const (
	// shrinkPatience is how long writers wait for a repack, since one may hold its project's lock.
	shrinkPatience = 10 * time.Second
	// shrinkRetry is the wait after a repack that failed.
	shrinkRetry = time.Minute
	// shrinkSlack is the share of a repository that is not worth a repack or an upload.
	shrinkSlack = 50
)

// shrinking is a copy's last repack for its quota.
type shrinking struct {
	mu    sync.Mutex
	began time.Time
	// running is closed and cleared at its end.
	running chan struct{}
	// left is what the repository came to, or zero after a failure.
	left int64
}

// Shrink is for a project that is about to be refused for its quota, and whose repository takes so many
// bytes. It packs that tightly, and makes it a checkpoint if it is smaller. It reports whether it may be.
// A repack that takes long goes on in the background, for the next write.
func (m *Manager) Shrink(ctx context.Context, uid string, bytes int64) (finished bool) {
	c, err := m.pin(uid)
	if err != nil {
		return false
	}
	defer m.unpin(c)
	running, began := c.beginShrinking(bytes)
	if running == nil {
		return false
	}
	select {
	case <-running:
		return true
	case <-time.After(shrinkPatience - time.Since(began)):
	case <-ctx.Done():
	}
	return false
}

// beginShrinking returns nil if there is nothing to gain.
func (c *bareCopy) beginShrinking(bytes int64) (running <-chan struct{}, began time.Time) {
	s := &c.shrinking
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil || bytes <= s.left+s.left/shrinkSlack || s.left == 0 && time.Since(s.began) < shrinkRetry {
		return s.running, s.began
	}
	if _, err := c.pin(c.uid); err != nil {
		return nil, began
	}
	s.running, s.began = make(chan struct{}), time.Now()
	go func() {
		defer c.unpinAndMeasure(c)
		left, err := c.shrink(bytes)
		if err != nil {
			left = 0
			c.Log.Warn("could not repack a project that has reached its quota", "uid", c.uid, "cause", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.running)
		s.running, s.left = nil, left
	}()
	return s.running, s.began
}

func (c *bareCopy) shrink(bytes int64) (left int64, _ error) {
	project, err := c.Journal.Project(c.ctx, c.uid)
	if err != nil {
		return 0, err
	}
	current, err := c.catchUp(c.ctx, project)
	if err != nil {
		return 0, err
	}
	current.release()
	if err := c.repack(c.ctx, c.tighten); err != nil {
		return 0, err
	}
	left = bytes
	err = c.checkpoint(c.ctx, func(held *state) bool {
		if held.size() < bytes-bytes/shrinkSlack {
			left = held.size()
		}
		return left < bytes
	})
	return left, err
}

// tighten has git look for deltas among the packs, but for those too large to rewrite while a writer waits.
func (c *bareCopy) tighten(ctx context.Context, held *state, dir string) (merged *odb.Pack, small, large []*odb.Pack, err error) {
	const maxTightened = 128 << 20
	for _, pack := range held.packs {
		if pack.Size <= maxTightened {
			small = append(small, pack)
		} else {
			large = append(large, pack)
		}
	}
	merged, err = c.mergeWithGit(ctx, small, large, dir)
	return merged, small, large, err
}
