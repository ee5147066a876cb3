package events

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// eventsPerLanding is how far after the first event of its write a landing's own are looked for.
const eventsPerLanding = 6

// Writer is who wrote a lesson.
type Writer struct {
	Actor gitshelf.Actor
	// ResolvedBy is who landed it by resolving its conflict, or nil.
	ResolvedBy *gitshelf.Actor
}

// Writers has the events of some landings, oldest first.
type Writers []gitshelf.Event

// WritersOf reads the events that tell who wrote what in some landings.
func (s *Service) WritersOf(ctx context.Context, call access.Call, project journal.Project, landings []odb.ID) (Writers, error) {
	origins, err := s.Journal.Origins(ctx, project.UID, landings)
	if err != nil {
		return nil, err
	}
	var seqs []int64
	for _, origin := range origins {
		for next := range int64(eventsPerLanding) {
			seqs = append(seqs, origin.Seq+next)
		}
	}
	var found Writers
	for seqs = slices.Compact(slices.Sorted(slices.Values(seqs))); len(seqs) > 0; {
		some, err := s.Journal.EventsAt(ctx, project.UID, seqs)
		if err != nil {
			return nil, err
		}
		if len(some) == 0 {
			break
		}
		// It may have stopped short.
		found, seqs = append(found, some...), seqs[slices.Index(seqs, some[len(some)-1].Seq)+1:]
	}
	return found, s.Withhold(ctx, call, project, found)
}

// Of returns who wrote the lesson at a path in a landing: the pusher, unless that resolved another's conflict.
func (w Writers) Of(landing odb.ID, path string) (writer Writer, known bool) {
	for _, event := range w {
		lists := slices.ContainsFunc(event.Paths, func(change gitshelf.PathChange) bool { return change.Path == path })
		switch {
		case event.Type == gitshelf.EventPush && event.After == landing.String():
			writer, known = Writer{Actor: event.Actor}, true
		case event.Type == gitshelf.EventLessonRecorded && event.Commit == landing.String() && lists && event.ResolvedBy != (gitshelf.Actor{}):
			return Writer{event.Actor, &event.ResolvedBy}, true
		}
	}
	return writer, known
}
