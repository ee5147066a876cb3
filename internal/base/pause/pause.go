// Package pause sleeps no longer than a context lasts.
package pause

import (
	"context"
	"time"
)

// For returns nil after the duration, or ctx's error as soon as it has one.
func For(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
