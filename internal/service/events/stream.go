package events

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A stream takes its events from its project's feed, and asks the journal nothing, while both hold:
//
//   - The feed has the stream's last event, by number and uid, and all that follow it.
//   - Nothing has happened that could change what its caller may see. That takes
//     a change of the directory, or an event for which bearsOnAccess is true.
//
// Otherwise it reads for itself, which judges its cursor and its caller anew.

// maxDemandStreams is for each server.
const maxDemandStreams = 64

func checkStreamCount(demand string, open int) error {
	if demand == "" || open < maxDemandStreams {
		return nil
	}
	return refusal.New(gitshelf.ErrRateLimited, "this demand has %d event streams open, which is the most there may be", maxDemandStreams).
		Fix("close one, or ask for the events page by page, without a stream; none is lost meanwhile")
}

// Watch yields the matching events, and then each new one, until the
// context ends, the caller's access does or the project is deleted.
// Streams share what the events point to, so nobody may change that.
func (s *Service) Watch(ctx context.Context, call access.Call, name string, query gitshelf.EventQuery) (iter.Seq2[gitshelf.Event, error], error) {
	project, err := s.openEvents(ctx, call, name, &query)
	if err != nil {
		return nil, err
	}
	// A stream too many, or a lost cursor, is refused before the watch begins.
	if err := s.feeds.checkRoom(project.UID, demandOf(call)); err != nil {
		return nil, err
	}
	probe := query
	probe.Limit = 1
	if _, err := s.wholePage(ctx, project, probe); err != nil {
		return nil, err
	}
	return func(yield func(gitshelf.Event, error) bool) {
		watching := stream{service: s, call: call, uid: project.UID, query: query}
		if err := watching.run(ctx, func(event gitshelf.Event) bool { return yield(event, nil) }); err != nil {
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

// demandOf is in lower case, since ids that differ only in case name one demand.
func demandOf(call access.Call) string { return strings.ToLower(call.Actor.Demand) }

// stream is one reader's way through a project's events.
type stream struct {
	service *Service
	call    access.Call
	uid     string
	// query has the cursor.
	query gitshelf.EventQuery
	// project and reader are as of the stream's own last read.
	project journal.Project
	reader  eventReader
	// judged says that reader was read after the directory had reached directorySeq.
	judged       bool
	directorySeq int64
}

// run returns nil when yield asks it to stop.
func (w *stream) run(ctx context.Context, yield func(gitshelf.Event) bool) error {
	ctx, cancel := timing.CancelWith(ctx, w.service.Lifetime)
	defer cancel()
	shared, leave, err := w.service.join(w.uid, demandOf(w.call))
	if err != nil {
		return err
	}
	defer leave()
	for {
		latest := shared.latest.Load()
		page, err := w.next(ctx, latest)
		if err != nil {
			return err
		}
		for _, event := range page.Events {
			if !yield(w.reader.view(event)) {
				return nil
			}
		}
		w.query.After, w.query.UID, w.query.Epoch = page.Next, page.UID, page.Epoch
		if page.More {
			continue
		}
		if !w.project.DeletedAt.IsZero() {
			return access.ErrNoProject(w.project.Name)
		}
		select {
		case <-latest.outdated:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// next returns the events after the cursor, with nothing withheld yet.
func (w *stream) next(ctx context.Context, latest *reading) (gitshelf.EventPage, error) {
	events, ok := latest.after(journal.Position{Seq: w.query.After, UID: w.query.UID})
	if !ok || !w.judged || w.directorySeq != latest.directorySeq || slices.ContainsFunc(events, w.bearsOnAccess) {
		w.judged, w.directorySeq = latest.sound, latest.directorySeq
		return w.readAlone(ctx)
	}
	page := gitshelf.EventPage{Next: latest.end.Seq, UID: latest.end.UID, Epoch: latest.endEpoch}
	for _, event := range events {
		if w.matches(event) {
			page.Events = append(page.Events, event)
		}
	}
	return page, w.checkExpiry()
}

func (w *stream) readAlone(ctx context.Context) (page gitshelf.EventPage, err error) {
	s := w.service
	if w.project, err = s.Journal.Project(ctx, w.uid); err != nil {
		return page, err
	}
	if page, err = s.wholePage(ctx, w.project, w.query); err != nil {
		return page, err
	}
	// After the read, so that nothing written after a revocation or a demotion gets out.
	if err := w.checkExpiry(); err != nil {
		return page, err
	}
	if err := s.Access.StillPermitted(ctx, w.call, auth.ReadProject, w.project); err != nil {
		return page, err
	}
	w.reader, err = s.eventReader(ctx, w.call, w.project)
	return page, err
}

// bearsOnAccess is true unless the event is known to leave the caller's rights
// alone, so that a new family of events is safe until it is listed here.
func (w *stream) bearsOnAccess(event gitshelf.Event) bool {
	switch family, _, _ := strings.Cut(string(event.Type), "."); family {
	case "push", "lesson", "work", "attention", "sandbox", "operation", "branch", "pull-request", "command", "mirror", "webhook":
		return false
	case "token", "demand":
		return strings.EqualFold(journal.DemandOf(event), w.call.Actor.Demand)
	}
	return true
}

func (w *stream) matches(event gitshelf.Event) bool {
	return (w.query.Type == "" || event.Type == w.query.Type) &&
		(w.query.Demand == "" || strings.EqualFold(journal.DemandOf(event), w.query.Demand))
}

func (w *stream) checkExpiry() error {
	if !w.call.ExpiresAt.IsZero() && !w.service.Now().Before(w.call.ExpiresAt) {
		return refusal.New(gitshelf.ErrUnauthenticated, "the token has expired").Fix("resume with a new token, after the last event that you have")
	}
	return nil
}
