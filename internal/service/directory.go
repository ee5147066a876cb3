package service

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// directoryLane is no project's uid.
const directoryLane = "directory"

// change is a write that belongs to no project.
type change struct {
	call Call
	// action on target is what the caller must still be allowed when it is stored.
	action auth.Action
	target auth.Target
	// idempotency is the zero value when the caller gave no key.
	idempotency idempotency
	// decide reads the present state and fills in the change. While its event
	// has no type, nothing is stored. It runs again if another change comes first.
	decide func(*journal.Change) error
}

// record makes the change durable and returns its event, or that of the
// earlier change that it repeats.
func (s *Service) record(ctx context.Context, c change) (gitshelf.AuditEvent, error) {
	// Before the turn too, so that the refused hold up nobody.
	if err := s.permit(ctx, c.call, c.action, c.target); err != nil {
		return gitshelf.AuditEvent{}, err
	}
	endTurn, err := s.lanes.takeTurn(ctx, directoryLane)
	if err != nil {
		return gitshelf.AuditEvent{}, err
	}
	defer endTurn()
	for range maxAttempts {
		event, err := s.tryChange(ctx, c)
		if !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrDuplicateWrite) {
			return event, err
		}
	}
	return gitshelf.AuditEvent{}, refusal.New(gitshelf.ErrUnavailable, "too many others are changing people and members").Fix("try again in a few seconds")
}

func (s *Service) tryChange(ctx context.Context, c change) (gitshelf.AuditEvent, error) {
	seq, err := s.journal.DirectorySeq(ctx)
	if err == nil {
		// After reading the sequence number, so that no change follows its author's removal.
		err = s.permit(ctx, c.call, c.action, c.target)
	}
	if err != nil {
		return gitshelf.AuditEvent{}, err
	}
	next := journal.Change{
		ID: cmp.Or(c.idempotency.writeID, uuid.NewString()), Fingerprint: c.idempotency.fingerprint,
		Event: gitshelf.AuditEvent{Seq: seq + 1, Time: s.now(), Actor: c.call.Actor},
	}
	switch earlier, err := s.journal.Recorded(ctx, next.ID); {
	case err == nil && earlier.Fingerprint != next.Fingerprint:
		return gitshelf.AuditEvent{}, errKeyReused
	case !errors.Is(err, journal.ErrNotFound):
		return earlier.Event, err
	}
	if err := c.decide(&next); err != nil || next.Event.Type == "" {
		return next.Event, err
	}
	return next.Event, s.journal.Record(ctx, next)
}

// Audit lists the writes that belong to no project.
func (s *Service) Audit(ctx context.Context, call Call, page Page) ([]gitshelf.AuditEvent, string, error) {
	if err := s.permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, "", err
	}
	after, err := strconv.ParseInt(cmp.Or(page.After, "0"), 10, 64)
	if err != nil {
		return nil, "", refusal.Invalid("after is no number").Fix("give the seq of the last event that you have, or leave it out")
	}
	return listPage(page, func(limit int) ([]gitshelf.AuditEvent, error) {
		return s.journal.Audit(ctx, after, limit)
	}, func(event gitshelf.AuditEvent) (gitshelf.AuditEvent, string) {
		return event, strconv.FormatInt(event.Seq, 10)
	})
}

// newID sorts by time.
func newID() string { return uuid.Must(uuid.NewV7()).String() }
