package journal

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Restores are a project's project.restored events, oldest first.
type Restores []gitshelf.Event

// RestoresOf returns nil for a project that was never restored.
func RestoresOf(ctx context.Context, j Events, project Project) (Restores, error) {
	if project.Epoch < wire.LeastRestoredEpoch {
		return nil, nil
	}
	found, _, err := j.Events(ctx, project.UID, EventQuery{Type: gitshelf.EventProjectRestored})
	for _, event := range found {
		if event.Seq != event.Restore.Epoch { // An older release stored it, and skipped no number.
			event.Restore.After = event.Seq - 1
		}
	}
	return found, err
}

// Over returns the latest restore that put a number in doubt, or nil.
func (r Restores) Over(seq int64) *gitshelf.Restore {
	for _, event := range slices.Backward(r) {
		if event.Restore.After < seq && seq < event.Seq {
			return event.Restore
		}
	}
	return nil
}

// EpochOf is the epoch under which an event is served.
func (r Restores) EpochOf(event gitshelf.Event) int64 {
	if restore := r.Over(event.Seq); restore != nil {
		return restore.Epoch
	}
	return max(event.Epoch, 1)
}
