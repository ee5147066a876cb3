// Package events reads a project's events: page by page, as a stream, and as a
// timeline. Each reader gets only the fields that it may see.
package events

import (
	"context"
	"iter"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/webhooks"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Events
		journal.Overviews
		journal.Origins
	}
	Access *access.Checker
	Writes *write.Engine
	Now    func() time.Time
	// Lifetime ends when the server closes.
	Lifetime context.Context
}

const (
	defaultEventLimit = 500
	// watchInterval is how soon a watch notices an expired token, or a write
	// by another process.
	watchInterval = 500 * time.Millisecond
)

// List returns one page of a project's events.
func (s *Service) List(ctx context.Context, call access.Call, name string, query gitshelf.EventQuery) (gitshelf.EventPage, error) {
	project, err := s.openEvents(ctx, call, name, &query)
	if err != nil {
		return gitshelf.EventPage{}, err
	}
	return s.eventPage(ctx, call, project, query)
}

func (s *Service) openEvents(ctx context.Context, call access.Call, name string, query *gitshelf.EventQuery) (journal.Project, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return project, err
	}
	if query.After < 0 {
		return project, refusal.Invalid("after is negative").Fix("give the seq of the last event that you have, or 0 for all")
	}
	if query.Type != "" {
		if err := webhooks.CheckType(query.Type); err != nil {
			return project, err
		}
	}
	query.Limit, err = input.Limit(query.Limit, defaultEventLimit)
	return project, err
}

// eventPage reads no further than the project's row, by which the cursor is judged.
func (s *Service) eventPage(ctx context.Context, call access.Call, project journal.Project, query gitshelf.EventQuery) (gitshelf.EventPage, error) {
	project, err := s.Writes.WithRewindReported(ctx, project)
	if err != nil {
		return gitshelf.EventPage{}, err
	}
	past, err := journal.RestoresOf(ctx, s.Journal, project)
	if err != nil {
		return gitshelf.EventPage{}, err
	}
	page, err := s.readEvents(ctx, project, query)
	if err != nil {
		return gitshelf.EventPage{}, err
	}
	// After the read, so that it covers a database that went back in time just before.
	if err := s.checkCursor(ctx, project, past, query); err != nil {
		return gitshelf.EventPage{}, err
	}
	for i, event := range page.Events {
		page.Events[i].Epoch = past.EpochOf(event)
	}
	if page.Epoch, err = s.epochAt(ctx, project, past, page.Next); err != nil {
		return gitshelf.EventPage{}, err
	}
	if err := s.Withhold(ctx, call, project, page.Events); err != nil {
		return gitshelf.EventPage{}, err
	}
	return page, nil
}

func (s *Service) readEvents(ctx context.Context, project journal.Project, query gitshelf.EventQuery) (gitshelf.EventPage, error) {
	// A last page ends past what a filter left out, so that it is not read again.
	page := gitshelf.EventPage{Events: []gitshelf.Event{}, Next: project.Seq, UID: project.SeqUID}
	if query.After >= project.Seq {
		return page, nil
	}
	events, more, err := s.Journal.Events(ctx, project.UID, journal.EventQuery{
		After: query.After, Limit: query.Limit, Type: query.Type, Demand: query.Demand,
	})
	for _, event := range events {
		if event.Seq > project.Seq {
			page.More = true
			return page, nil
		}
		page.Events = append(page.Events, event)
	}
	if more {
		last := events[len(events)-1]
		page.Next, page.UID, page.More = last.Seq, last.UID, true
	}
	return page, err
}

// Watch yields the matching events, and then each new one, until the
// context ends, the caller's access does or the project is deleted.
func (s *Service) Watch(ctx context.Context, call access.Call, name string, query gitshelf.EventQuery) (iter.Seq2[gitshelf.Event, error], error) {
	project, err := s.openEvents(ctx, call, name, &query)
	if err != nil {
		return nil, err
	}
	// A lost cursor is refused before the watch begins.
	probe := query
	probe.Limit = 1
	if _, err := s.eventPage(ctx, call, project, probe); err != nil {
		return nil, err
	}
	return func(yield func(gitshelf.Event, error) bool) {
		if err := s.watch(ctx, call, project.UID, query, func(event gitshelf.Event) bool { return yield(event, nil) }); err != nil {
			if s.Lifetime.Err() != nil {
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
func (s *Service) watch(ctx context.Context, call access.Call, uid string, query gitshelf.EventQuery, yield func(gitshelf.Event) bool) error {
	ctx, cancel := timing.CancelWith(ctx, s.Lifetime)
	defer cancel()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		written := s.Writes.NextWrite(uid)
		project, err := s.Journal.Project(ctx, uid)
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
		query.After, query.UID, query.Epoch = page.Next, page.UID, page.Epoch
		if page.More {
			continue
		}
		if !project.DeletedAt.IsZero() {
			return access.ErrNoProject(project.Name)
		}
		select {
		case <-written:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Service) stillValid(ctx context.Context, call access.Call, project journal.Project) error {
	if !call.ExpiresAt.IsZero() && !s.Now().Before(call.ExpiresAt) {
		return refusal.New(gitshelf.ErrUnauthenticated, "the token has expired").Fix("resume with a new token, after the last event that you have")
	}
	return s.Access.StillPermitted(ctx, call, auth.ReadProject, project)
}
