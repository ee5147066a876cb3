package pushes

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf/internal/push/policy"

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
	// Main may be further on. Going back for each of many pushes at once would read the same lessons over and over.
	tree, _, err := objects.Links(snapshot.Refs().Get(policy.MainRef))
	if err != nil {
		return nil
	}
	lessons, err := s.Catalogs.Of(ctx, project, objects, tree)
	if err != nil {
		return nil
	}
	return lessons.Notes(events[at].Paths)
}
