package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

const (
	// maxAttempts bounds races lost to writers without a turn. Each loss is another's win.
	maxAttempts    = 100
	urgentPatience = 200 * time.Millisecond
)

// write is a change to one project.
type write struct {
	call Call
	// action is what the caller must still be allowed when the write is stored.
	// It is auth.WriteProject when zero.
	action auth.Action
	// project is the row as the caller found it. With Seq 0 the write creates it.
	project journal.Project
	// urgent marks a write that ends access, and so must not wait for a slow push.
	urgent bool
	// mayRide marks a small push to a shelf's main, which may share a transaction with others.
	mayRide bool
	// onDeleted lets the write find its project deleted.
	onDeleted bool
	// idempotency is the zero value when the caller gave no key.
	idempotency idempotency
	// decide reads the present state and fills in the attempt. With no event,
	// nothing is stored. It runs again if another write comes first.
	decide func(*attempt) error
}

// attempt is one try at a write.
type attempt struct {
	*journal.Draft
	// ahead are the attempts that are to be stored with this one, before it.
	ahead group
	// snapshot and staged are set when the draft moves refs.
	snapshot *repo.Snapshot
	staged   []*odb.Pack
	// cleanups are told whether the attempt may be in the journal.
	cleanups []func(stored bool)
}

func (a *attempt) onEnd(cleanup func(stored bool)) { a.cleanups = append(a.cleanups, cleanup) }

func (a *attempt) end(stored bool) {
	for _, cleanup := range a.cleanups {
		cleanup(stored && len(a.Events) > 0)
	}
}

// commit makes the write durable and returns its events, or those of the
// earlier write that it repeats.
func (s *Service) commit(ctx context.Context, w write) ([]gitshelf.Event, error) {
	if w.mayRide {
		if events, ended, err := s.rideOrLead(ctx, w); ended {
			return events, err
		}
	}
	waiting := ctx
	if w.urgent {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, urgentPatience)
		defer cancel()
	}
	// An urgent write that gets no turn races for the sequence number instead.
	if endTurn, err := s.lanes.takeTurn(waiting, w.project.UID); err == nil {
		defer endTurn()
	} else if ctx.Err() != nil {
		return nil, err
	} else {
		defer s.lanes.tell(w.project.UID)
	}
	return s.race(ctx, w)
}

// race tries until no other write comes first.
func (s *Service) race(ctx context.Context, w write) ([]gitshelf.Event, error) {
	for range maxAttempts {
		if events, err := s.earlierResult(ctx, w.idempotency); err != nil || events != nil {
			return events, err
		}
		events, err := s.try(ctx, w)
		if !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrDuplicateWrite) {
			return events, explain(err)
		}
	}
	return nil, refusal.New(gitshelf.ErrUnavailable, "too many others are writing to %s", w.project.Name).Fix("try again in a few seconds")
}

func (s *Service) try(ctx context.Context, w write) (_ []gitshelf.Event, err error) {
	project := w.project
	if project.Seq > 0 {
		if project, err = s.journal.Project(ctx, project.UID); err != nil {
			return nil, err
		}
		if err := s.reportRewind(ctx, project); err != nil {
			return nil, err
		}
	}
	first := s.newAttempt(w, project)
	var riders []*rider
	outcome := errNotStored
	defer func() {
		first.end(isStored(outcome))
		for _, r := range riders {
			r.end(outcome)
		}
	}()
	if err := s.decide(ctx, w, first); err != nil || len(first.Events) == 0 {
		return nil, err
	}
	all := group{first}
	if w.mayRide {
		all = s.takeRiders(all, &riders)
	}
	outcome = s.store(ctx, all)
	return first.Events, outcome
}

func (s *Service) newAttempt(w write, project journal.Project) *attempt {
	return &attempt{Draft: &journal.Draft{Actor: w.call.Actor, Now: s.now(), Write: journal.Write{
		ID: w.idempotency.writeID, Fingerprint: w.idempotency.fingerprint, Project: project,
	}}}
}

func (s *Service) decide(ctx context.Context, w write, a *attempt) error {
	// After reading the sequence number, so that no write follows its token's revocation.
	// The server's own writes have no token.
	if w.call.Actor.Token != "" {
		if err := s.stillPermitted(ctx, w.call, cmp.Or(w.action, auth.WriteProject), a.Project); err != nil {
			return err
		}
	}
	if !a.Project.DeletedAt.IsZero() && !w.onDeleted {
		return errNoProject(a.Project.Name)
	}
	if err := w.decide(a); err != nil || len(a.Events) == 0 {
		return err
	}
	if a.ID == "" {
		a.ID = uuid.NewString()
	}
	return s.checkQuota(ctx, a)
}
