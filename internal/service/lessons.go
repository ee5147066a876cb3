package service

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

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

// Lessons returns a page of a project's lessons, or of one demand's, newest
// first. through and older are as in a timeline.
func (s *Service) Lessons(ctx context.Context, call Call, name, demand string, through int64) (lessons []Lesson, older int64, _ error) {
	project, snapshot, err := s.acquire(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, 0, err
	}
	defer snapshot.Release()
	page, err := s.timeline(ctx, call, project, TimelineQuery{
		EventFilter: journal.EventFilter{Type: string(gitshelf.EventLessonRecorded), Demand: demand}, Through: through, Limit: lessonsPage,
	})
	if err != nil {
		return nil, 0, err
	}
	store, tip := snapshot.Store(), snapshot.Refs().Get(policy.MainRef)
	for _, event := range page.Events {
		lesson := Lesson{Event: event}
		for _, change := range event.Paths[:min(len(event.Paths), filesPerLesson)] {
			file, err := lessonFile(store, plumbing.NewHash(event.Commit), tip, change)
			if err != nil {
				return nil, 0, diagnose(snapshot, err)
			}
			lesson.Files = append(lesson.Files, file)
		}
		lessons = append(lessons, lesson)
	}
	return lessons, page.Older, nil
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
