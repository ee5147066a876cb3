package events

import (
	"context"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// timelineEffort is how many events one page looks at, on a journal of any length.
	timelineEffort = 3000
	timelinePage   = 50
)

// Filter selects the events of a timeline.
type Filter = journal.EventFilter

// TimelineQuery selects a page of events, newest first.
type TimelineQuery struct {
	journal.EventFilter
	// Through is the newest number to show; zero is the newest there is.
	Through int64
	// Limit is a default when zero.
	Limit int
}

// Timeline is a page of events, newest first.
type Timeline struct {
	Events []gitshelf.Event
	// Through is the newest number that the page covers, matching or not.
	Through int64
	// Epoch is the history that the numbers belong to.
	Epoch int64
	// Older is the Through of the next page, or 0. Even an empty page may have one.
	Older int64
	// Times are those of the matches from Through back, well past the page.
	// Partial says that there may be earlier ones still.
	Times   []time.Time
	Partial bool
}

// Timeline returns one page of a project's events.
func (s *Service) Timeline(ctx context.Context, call access.Call, name string, query TimelineQuery) (Timeline, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return Timeline{}, err
	}
	return s.timeline(ctx, call, project, query)
}

func (s *Service) timeline(ctx context.Context, call access.Call, project journal.Project, query TimelineQuery) (Timeline, error) {
	limit, err := input.Limit(query.Limit, timelinePage)
	if err != nil {
		return Timeline{}, err
	}
	if query.Through <= 0 || query.Through > project.Seq {
		query.Through = project.Seq
	}
	found, err := s.findVisibleEvents(ctx, call, project, journal.EventSearch{EventFilter: query.EventFilter, Through: query.Through, Effort: timelineEffort})
	if err != nil {
		return Timeline{}, err
	}
	page := Timeline{Through: query.Through, Epoch: project.Epoch, Older: found.Unsearched, Partial: found.Unsearched > 0}
	for _, mark := range found.Marks {
		page.Times = append(page.Times, mark.Time)
	}
	if page.Events, err = s.eventsAt(ctx, call, project, found.Marks, limit); len(page.Events) < len(found.Marks) {
		page.Older = found.Marks[len(page.Events)].Seq
	}
	return page, err
}

func (s *Service) eventsAt(ctx context.Context, call access.Call, project journal.Project, marks []journal.EventMark, limit int) ([]gitshelf.Event, error) {
	seqs := make([]int64, min(len(marks), limit))
	for i := range seqs {
		seqs[i] = marks[i].Seq
	}
	events, err := s.Journal.EventsAt(ctx, project.UID, seqs)
	if err != nil {
		return nil, err
	}
	if err := s.Withhold(ctx, call, project, events); err != nil {
		return nil, err
	}
	return events, nil
}

// TimelineSince returns the first page of what followed an earlier page's
// Through, or ErrConflict if a purge or a restore has ended that page's Epoch.
// It sets Events and Through.
func (s *Service) TimelineSince(ctx context.Context, call access.Call, name string, filter journal.EventFilter, after, epoch int64) (Timeline, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return Timeline{}, err
	}
	if after > project.Seq || epoch != project.Epoch {
		return Timeline{}, refusal.New(gitshelf.ErrConflict, "the history of %s was replaced", project.Name).Fix("load the timeline again")
	}
	page := Timeline{Through: min(project.Seq, after+timelineEffort)}
	found, err := s.findVisibleEvents(ctx, call, project, journal.EventSearch{EventFilter: filter, After: after, Through: page.Through})
	if err != nil {
		return Timeline{}, err
	}
	slices.Reverse(found.Marks)
	if page.Events, err = s.eventsAt(ctx, call, project, found.Marks, timelinePage); len(page.Events) < len(found.Marks) {
		page.Through = found.Marks[len(page.Events)].Seq - 1
	}
	slices.Reverse(page.Events)
	return page, err
}

const (
	lessonsPage = 25
	// filesPerLesson keeps an import from filling the page.
	filesPerLesson = 4
	// maxLessonBytes is the largest file that is read for its title.
	maxLessonBytes = 256 << 10
)

// Lesson is a lesson.recorded event with what its first few files said then.
type Lesson struct {
	gitshelf.Event
	Files []LessonFile
}

// LessonFile is one file of a lesson.
type LessonFile struct {
	gitshelf.PathChange
	document.Description
	// Gone says that main no longer has it, as after a revert.
	Gone bool
}

// Lessons returns the newest lessons that a demand recorded, and whether there may be more.
func (s *Service) Lessons(ctx context.Context, call access.Call, name, demand string) (lessons []Lesson, more bool, _ error) {
	project, snapshot, err := s.Access.OpenRepository(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, false, err
	}
	defer snapshot.Release()
	page, err := s.timeline(ctx, call, project, TimelineQuery{
		EventFilter: journal.EventFilter{Type: string(gitshelf.EventLessonRecorded), Demand: demand}, Limit: lessonsPage,
	})
	if err != nil {
		return nil, false, err
	}
	store, tip := snapshot.Store(), snapshot.Refs().Get(policy.MainRef)
	for _, event := range page.Events {
		lesson := Lesson{Event: event}
		for _, change := range event.Paths[:min(len(event.Paths), filesPerLesson)] {
			file, err := lessonFile(store, plumbing.NewHash(event.Commit), tip, change)
			if err != nil {
				return nil, false, snapshot.Diagnose(err)
			}
			lesson.Files = append(lesson.Files, file)
		}
		lessons = append(lessons, lesson)
	}
	return lessons, page.Older > 0, nil
}

func lessonFile(store *odb.Store, landing, tip odb.ID, change gitshelf.PathChange) (LessonFile, error) {
	file := LessonFile{PathChange: change}
	now, err := entryAt(store, tip, change.Path)
	if err != nil {
		return file, err
	}
	file.Gone = !now.Mode.IsFile()
	then, err := entryAt(store, landing, change.Path)
	if err != nil || !then.Mode.IsFile() {
		return file, err
	}
	if size, err := store.Size(then.Hash); err != nil || size > maxLessonBytes {
		return file, err
	}
	content, err := store.Blob(then.Hash)
	file.Description = document.Describe(document.KindOf(then), content)
	return file, err
}

func entryAt(store *odb.Store, commit odb.ID, path string) (odb.Entry, error) {
	tree, _, err := store.Links(commit)
	if err != nil {
		return odb.Entry{}, err
	}
	return store.Find(tree, path)
}
