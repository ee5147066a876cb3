package events

import (
	"context"
	"errors"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A reader's cursor is the number of its last event, and may also have that
// event's uid or epoch. A cursor whose event the journal has lost is refused,
// since the reader has events that are void and may miss others.
//
// A restore skips numbers, so even a plain cursor falls into the gap. But when a
// database goes back in time, it may give some numbers out again before a server
// notices. Those lie between Restore.After and the project.restored event. They
// are served under the new epoch, and a cursor among them must prove, by that
// epoch or by a uid, that it means the new event.

// Epoch returns the epoch to pass with seq in a later query.
func (s *Service) Epoch(ctx context.Context, call access.Call, name string, seq int64) (int64, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return 0, err
	}
	past, err := journal.RestoresOf(ctx, s.Journal, project)
	if err != nil {
		return 0, err
	}
	return s.epochAt(ctx, project, past, seq)
}

// epochAt is the project's own for a number that no event has.
func (s *Service) epochAt(ctx context.Context, project journal.Project, past journal.Restores, seq int64) (int64, error) {
	if seq < 1 || len(past) == 0 {
		return project.Epoch, nil // without a restore, any of its epochs will do
	}
	events, _, err := s.Journal.Events(ctx, project.UID, journal.EventQuery{After: seq - 1, Limit: 1})
	if err != nil || len(events) == 0 {
		return project.Epoch, err
	}
	return past.EpochOf(events[0]), nil
}

// checkCursor refuses a reader whose last event is lost, or may be.
func (s *Service) checkCursor(ctx context.Context, project journal.Project, past journal.Restores, query gitshelf.EventQuery) error {
	if sound, err := s.isSoundCursor(ctx, project, past, query); sound || err != nil {
		return err
	}
	shared, err := s.lastSharedEvent(ctx, project, past, query)
	if err != nil {
		return err
	}
	if shared == 0 {
		return refusal.New(gitshelf.ErrConflict, "%s has no event %d like the one that you read: the server was restored, "+
			"its database went back in time, or the project is a new one of that name", project.Name, query.After).
			Fix("read its events from the start, and pass each page's uid and epoch on: gitshelf events %s --after 0", project.Name)
	}
	return refusal.New(gitshelf.ErrConflict, "event %d of %s was lost, or may have been, when the server was restored "+
		"or its database went back in time", query.After, project.Name).
		Fix("drop what you have after event %d, and with each page's uid and epoch read on from there: gitshelf events %s --after %[1]d",
			shared, project.Name)
}

func (s *Service) isSoundCursor(ctx context.Context, project journal.Project, past journal.Restores, query gitshelf.EventQuery) (bool, error) {
	if query.After == 0 {
		return true, nil
	}
	uid := project.SeqUID
	if query.After != project.Seq {
		var err error
		if uid, err = s.Journal.EventUID(ctx, project.UID, query.After); errors.Is(err, journal.ErrNotFound) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	if query.UID != "" {
		return journal.Position{Seq: query.After, UID: query.UID}.Matches(uid), nil
	}
	if query.Epoch == 0 {
		return past.Over(query.After) == nil, nil
	}
	epoch, err := s.epochAt(ctx, project, past, query.After)
	return wire.SameHistory(query.Epoch, epoch), err
}

// lastSharedEvent finds where the reader's history and the project's part: at
// the restore that ended the reader's epoch. Nothing is known to be shared with
// an epoch that the project never had.
func (s *Service) lastSharedEvent(ctx context.Context, project journal.Project, past journal.Restores, query gitshelf.EventQuery) (int64, error) {
	if query.Epoch == 0 && query.After < wire.LeastRestoredEpoch {
		query.Epoch = 1
	}
	var candidates []int64
	for _, event := range past {
		before, err := s.epochAt(ctx, project, past, event.Restore.After)
		if err != nil {
			return 0, err
		}
		if event.Restore.After < query.After && (event.Restore.After == 0 || wire.SameHistory(query.Epoch, before)) {
			candidates = append(candidates, event.Restore.After)
		}
	}
	if len(candidates) == 0 {
		return 0, nil
	}
	return slices.Min(candidates), nil
}
