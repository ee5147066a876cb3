package pushes

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// LessonNotes returns the notes on the lessons that a write's events tell of.
// The write is durable by then, so a failure here only loses the notes.
func (s *Service) LessonNotes(ctx context.Context, project journal.Project, events []gitshelf.Event) []string {
	at := slices.IndexFunc(events, func(event gitshelf.Event) bool { return event.Type == gitshelf.EventLessonRecorded })
	if at < 0 {
		return nil
	}
	snapshot, err := s.Copies.Acquire(ctx, project)
	if err != nil {
		return nil
	}
	defer snapshot.Release()
	objects := snapshot.Store()
	tree, _, err := objects.Links(plumbing.NewHash(events[at].Commit))
	if err != nil {
		return nil
	}
	lessons, err := s.Catalogs.Of(ctx, project, objects, tree)
	if err != nil {
		return nil
	}
	return lessons.Notes(events[at].Paths)
}
