// Package timing waits and backs off, for no longer than a context lasts.
package timing

import (
	"context"
	"math/rand/v2"
	"time"
)

// Sleep returns nil after the duration, or ctx's error as soon as it has one.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// CancelWith returns a child of ctx that also ends when other does.
func CancelWith(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(other, cancel)
	return ctx, func() { detach(); cancel() }
}

// Backoff spaces the retries of something that keeps failing.
type Backoff struct {
	// First doubles with each failure in a row, up to Longest.
	First, Longest time.Duration
}

// Limit is the longest wait before a retry that has had that many earlier ones.
func (b Backoff) Limit(retries int) time.Duration {
	limit := b.First
	for ; retries > 0 && 0 < limit && limit < b.Longest; retries-- {
		limit *= 2
	}
	return min(limit, b.Longest)
}

// Delay is between half of Limit and all of it, so that clients which failed
// together do not retry together.
func (b Backoff) Delay(retries int) time.Duration {
	half := b.Limit(retries) / 2
	return half + rand.N(half+1)
}
