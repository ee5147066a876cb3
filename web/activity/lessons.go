package activity

import (
	"cmp"
	"path"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/narrate"
	"github.com/gitshelf/gitshelf/web/paths"
)

type lessonsView struct {
	Lessons []lessonRow
	Pager   frame.Pager
}

// lessonRow is one file of a lesson.
type lessonRow struct {
	events.LessonFile
	Project, Link, Landing string
	Actor                  gitshelf.Actor
	Time                   time.Time
	// ResolvedBy is who landed it by resolving its conflict, or nil.
	ResolvedBy *gitshelf.Actor
	// More counts the landing's files that have no row. Its last row has it.
	More int
}

func registerLessons(site *frame.Site, group *frame.Group) {
	site.Get(paths.ProjectRoute+"/lessons", frame.NewPage(group, "lessons.html", frame.TabLessons, loadLessons).Show)
}

func loadLessons(r *frame.Request) (lessonsView, error) {
	through, err := place(r)
	if err != nil {
		return lessonsView{}, err
	}
	lessons, older, err := r.Service.Events.Lessons(r.Context(), r.Call, r.Project.Name, r.Query("demand"), through)
	return lessonsView{Lessons: lessonRows(r, lessons), Pager: frame.PagerTo(r, older)}, err
}

func lessonRows(r *frame.Request, lessons []events.Lesson) (rows []lessonRow) {
	for _, lesson := range lessons {
		lesson.Actor.Demand = narrate.Demand(lesson.Event)
		for i, file := range lesson.Files {
			file.Title = cmp.Or(file.Title, path.Base(file.Path))
			shown := lessonRow{LessonFile: file, Project: r.Project.Name, Landing: lesson.Commit, Actor: lesson.Actor, Time: lesson.Time}
			shown.Link = r.Site.URL.Document(r.Project.Name, "", file.Path)
			if file.Gone {
				shown.Link = r.Site.URL.Document(r.Project.Name, lesson.Commit, file.Path)
			}
			if lesson.ResolvedBy != (gitshelf.Actor{}) {
				shown.ResolvedBy = &lesson.ResolvedBy
			}
			if i == len(lesson.Files)-1 {
				shown.More = len(lesson.Paths) - len(lesson.Files)
			}
			rows = append(rows, shown)
		}
	}
	return rows
}
