package core

import (
	"context"
	"iter"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/auth"
	"github.com/gitshelf/gitshelf/gitserver/internal/webhook"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

const (
	defaultEventLimit = 500
	// watchInterval is how soon a watch notices an expired token, or a write
	// by another process.
	watchInterval = 500 * time.Millisecond
)

// Events returns one page of a project's events.
func (s *Service) Events(ctx context.Context, call Call, name string, query gitshelf.EventQuery) (gitshelf.EventPage, error) {
	project, err := s.openEvents(ctx, call, name, &query)
	if err != nil {
		return gitshelf.EventPage{}, err
	}
	page, err := s.eventPage(ctx, call, project, query)
	if err == nil {
		page.Epoch, err = s.epochAt(ctx, project, page.Next)
	}
	return page, err
}

func (s *Service) openEvents(ctx context.Context, call Call, name string, query *gitshelf.EventQuery) (journal.Project, error) {
	project, err := s.open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return project, err
	}
	if query.After < 0 {
		return project, invalid("after is negative").Fix("give the seq of the last event that you have, or 0 for all")
	}
	if query.Type != "" {
		if err := webhook.CheckType(query.Type); err != nil {
			return project, err
		}
	}
	if query.Limit, err = pageLimit(query.Limit, defaultEventLimit); err != nil {
		return project, err
	}
	return project, s.checkCursor(ctx, project, *query)
}

func (s *Service) eventPage(ctx context.Context, call Call, project journal.Project, query gitshelf.EventQuery) (gitshelf.EventPage, error) {
	page := gitshelf.EventPage{Events: []gitshelf.Event{}, Next: query.After}
	if query.After >= project.Seq {
		return page, nil
	}
	events, more, err := s.journal.Events(ctx, project.UID, journal.EventQuery{
		After: query.After, Limit: query.Limit, Type: query.Type, Demand: query.Demand,
	})
	if err != nil {
		return gitshelf.EventPage{}, err
	}
	if err := s.withhold(ctx, call, project, events); err != nil {
		return gitshelf.EventPage{}, err
	}
	if page.More = more; len(events) > 0 {
		page.Events, page.Next = events, events[len(events)-1].Seq
	}
	if !more {
		// Past what a filter left out, so that it is not read again.
		page.Next = max(page.Next, project.Seq)
	}
	return page, nil
}

// WatchEvents yields the matching events, and then each new one, until the
// context ends, the caller's access does or the project is deleted.
func (s *Service) WatchEvents(ctx context.Context, call Call, name string, query gitshelf.EventQuery) (iter.Seq2[gitshelf.Event, error], error) {
	project, err := s.openEvents(ctx, call, name, &query)
	if err != nil {
		return nil, err
	}
	return func(yield func(gitshelf.Event, error) bool) {
		if err := s.watch(ctx, call, project.UID, query, func(event gitshelf.Event) bool { return yield(event, nil) }); err != nil {
			if s.ctx.Err() != nil {
				err = refusal.ErrStopping
			}
			if ctx.Err() != nil {
				err = ctx.Err()
			}
			yield(gitshelf.Event{}, err)
		}
	}, nil
}

// watch returns nil when yield asks it to stop.
func (s *Service) watch(ctx context.Context, call Call, uid string, query gitshelf.EventQuery, yield func(gitshelf.Event) bool) error {
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	joined, leave := s.lanes.join(uid)
	defer leave()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		written := s.lanes.nextWrite(joined)
		project, err := s.journal.Project(ctx, uid)
		if err != nil {
			return err
		}
		page, err := s.eventPage(ctx, call, project, query)
		if err != nil {
			return err
		}
		// After the read, so that nothing written after a revocation gets out.
		if err := s.stillValid(ctx, call, project); err != nil {
			return err
		}
		for _, event := range page.Events {
			if !yield(event) {
				return nil
			}
		}
		if query.After = page.Next; page.More {
			continue
		}
		if !project.DeletedAt.IsZero() {
			return errNoProject(project.Name)
		}
		select {
		case <-written:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Service) stillValid(ctx context.Context, call Call, project journal.Project) error {
	if !call.ExpiresAt.IsZero() && !s.now().Before(call.ExpiresAt) {
		return refusal.New(gitshelf.ErrUnauthenticated, "the token has expired").Fix("resume with a new token, after the last event that you have")
	}
	return s.stillPermitted(ctx, call, auth.ReadProject, project)
}
