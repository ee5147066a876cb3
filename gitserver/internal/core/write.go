package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/auth"
	"github.com/gitshelf/gitshelf/gitserver/internal/copies"
	"github.com/gitshelf/gitshelf/gitserver/internal/draft"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/outage"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

const (
	// maxAttempts bounds races lost to writers without a turn. Each loss is another's win.
	maxAttempts = 100
	// appendTimeout bounds an append, which goes on when the client hangs up.
	appendTimeout = time.Minute
	// purgeAppendTimeout is for renaming commits in every event of a project.
	purgeAppendTimeout = 30 * time.Minute
	urgentPatience     = 200 * time.Millisecond
)

// errUnknownOutcome means that the write may be in the journal.
var errUnknownOutcome = errors.New("the outcome of the write is unknown")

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
	*draft.Draft
	// snapshot and staged are set when the draft moves refs.
	snapshot *copies.Snapshot
	staged   []*odb.Pack
	// cleanups are told whether the attempt may be in the journal.
	cleanups []func(stored bool)
}

func (a *attempt) onEnd(cleanup func(stored bool)) { a.cleanups = append(a.cleanups, cleanup) }

// commit makes the write durable and returns its events, or those of the
// earlier write that it repeats.
func (s *Service) commit(ctx context.Context, w write) ([]gitshelf.Event, error) {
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
	}
	// After reading the sequence number, so that no write follows its token's revocation.
	// The server's own writes have no token.
	if w.call.Actor.Token != "" {
		if err := s.stillPermitted(ctx, w.call, cmp.Or(w.action, auth.WriteProject), project); err != nil {
			return nil, err
		}
	}
	if !project.DeletedAt.IsZero() && !w.onDeleted {
		return nil, errNoProject(project.Name)
	}
	a := &attempt{Draft: &draft.Draft{Actor: w.call.Actor, Now: s.now(), Write: journal.Write{
		ID: w.idempotency.writeID, Fingerprint: w.idempotency.fingerprint, Project: project,
	}}}
	defer func() {
		for _, cleanup := range a.cleanups {
			cleanup(err == nil && len(a.Events) > 0 || errors.Is(err, errUnknownOutcome))
		}
	}()
	if err := w.decide(a); err != nil || len(a.Events) == 0 {
		return nil, err
	}
	if err := s.checkQuota(ctx, a); err != nil {
		return nil, err
	}
	if a.ID == "" {
		a.ID = uuid.NewString()
	}
	store := func() error { return s.append(ctx, a.Write) }
	if a.snapshot == nil {
		err = store()
	} else {
		err = a.snapshot.Commit(ctx, a.Write, a.staged, store)
	}
	if err == nil || errors.Is(err, errUnknownOutcome) {
		s.copies.Recheck(project.UID)
		s.mirrors.written(a.Write)
		s.webhooks.written(a.Write)
	}
	return a.Events, err
}

func (s *Service) append(ctx context.Context, w journal.Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	timeout := appendTimeout
	if w.Purge != nil {
		timeout = purgeAppendTimeout
	}
	appendCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	start := time.Now()
	err := s.journal.Append(appendCtx, w)
	s.metrics.appendSeconds.Observe(time.Since(start).Seconds())
	if err != nil && mayBeStored(err) {
		err = s.lookUp(ctx, w, err)
	}
	if err == nil {
		for _, event := range w.Events {
			s.metrics.events.WithLabelValues(string(event.Type)).Inc()
		}
	}
	return err
}

func mayBeStored(err error) bool {
	if kind, ok := outage.Of(err); ok && kind == outage.Database {
		return false
	}
	return !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrNameTaken) && !errors.Is(err, journal.ErrDuplicateWrite)
}

// lookUp returns nil if the write was stored after all.
func (s *Service) lookUp(ctx context.Context, w journal.Write, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), appendTimeout)
	defer cancel()
	switch receipt, err := s.journal.Receipt(ctx, w.ID); {
	case err != nil || receipt.FirstSeq != w.Project.Seq+1:
		// Not finding it proves nothing while the transaction may still commit.
		return fmt.Errorf("%w: %w", errUnknownOutcome, cause)
	case w.Fingerprint != "":
		// It may be the caller's repeat on another replica, with other commits than ours.
		return fmt.Errorf("%w: %w", errUnknownOutcome, journal.ErrDuplicateWrite)
	}
	return nil
}
