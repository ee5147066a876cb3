package core

import (
	"cmp"
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/auth"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/refusal"
	"github.com/gitshelf/gitshelf/internal/wire"
)

// EventEpoch returns the epoch to pass with seq in a later query.
func (s *Service) EventEpoch(ctx context.Context, call Call, name string, seq int64) (int64, error) {
	project, err := s.open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return 0, err
	}
	return s.epochAt(ctx, project, seq)
}

// epochAt is the project's own for a number that no event has.
func (s *Service) epochAt(ctx context.Context, project journal.Project, seq int64) (int64, error) {
	if seq < 1 || project.Epoch < wire.LeastRestoredEpoch {
		return project.Epoch, nil // without a restore, any of its epochs will do
	}
	events, _, err := s.journal.Events(ctx, project.UID, journal.EventQuery{After: seq - 1, Limit: 1})
	if err != nil || len(events) == 0 {
		return project.Epoch, err
	}
	return max(events[0].Epoch, 1), nil
}

// checkCursor refuses a reader whose last event was lost in a restore. Reading
// on, it would miss the new events that have numbers up to that one's.
func (s *Service) checkCursor(ctx context.Context, project journal.Project, query gitshelf.EventQuery) error {
	if query.After == 0 || max(project.Epoch, query.Epoch) < wire.LeastRestoredEpoch {
		return nil
	}
	if query.After <= project.Seq {
		epoch, err := s.epochAt(ctx, project, query.After)
		if err != nil || wire.SameHistory(cmp.Or(query.Epoch, epoch), epoch) {
			return err
		}
	}
	shared, err := s.lastSharedEvent(ctx, project, query)
	if err != nil {
		return err
	}
	return refusal.New(gitshelf.ErrConflict, "event %d of %s was lost when the server was restored from a backup, and numbers after %d are given out again",
		query.After, project.Name, shared).
		Fix("drop what you have after event %d, and read on from there: gitshelf events %s --after %[1]d", shared, project.Name)
}

// lastSharedEvent finds where the reader's history and the project's part: at
// the restore that ended the reader's epoch. Nothing is known to be shared with
// an epoch that the project never had.
func (s *Service) lastSharedEvent(ctx context.Context, project journal.Project, query gitshelf.EventQuery) (int64, error) {
	restores, _, err := s.journal.Events(ctx, project.UID, journal.EventQuery{Type: gitshelf.EventProjectRestored})
	if err != nil {
		return 0, err
	}
	for _, restore := range restores {
		before, err := s.epochAt(ctx, project, restore.Seq-1)
		if err != nil || restore.Seq <= query.After && wire.SameHistory(query.Epoch, before) {
			return restore.Seq - 1, err
		}
	}
	return 0, nil
}
