// Package events reads a project's events: page by page, as a stream, and as a
// timeline. Each reader gets only the fields that it may see.
package events

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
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
		DirectorySeq(ctx context.Context) (int64, error)
	}
	Access *access.Checker
	Writes *write.Engine
	Now    func() time.Time
	// Lifetime ends when the server closes.
	Lifetime context.Context

	feeds feeds
}

const defaultEventLimit = 500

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

// eventPage returns a page as the caller may see it.
func (s *Service) eventPage(ctx context.Context, call access.Call, project journal.Project, query gitshelf.EventQuery) (gitshelf.EventPage, error) {
	page, err := s.wholePage(ctx, project, query)
	if err != nil {
		return gitshelf.EventPage{}, err
	}
	if err := s.Withhold(ctx, call, project, page.Events); err != nil {
		return gitshelf.EventPage{}, err
	}
	return page, nil
}

// wholePage withholds nothing. It reads no further than the project's row, by which the cursor is judged.
func (s *Service) wholePage(ctx context.Context, project journal.Project, query gitshelf.EventQuery) (gitshelf.EventPage, error) {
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
