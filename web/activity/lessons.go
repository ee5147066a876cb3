package activity

import (
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/lessons"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

// A row shows this much of what a revision added, and links to the rest.
const addedLines, addedRunes = 4, 300

type lessonsView struct {
	Group   lessonGroup
	Tabs    []frame.Link
	Lessons []presentLesson
	Pager   frame.Pager
}

// lessonGroup is a tab, with what it lists and what it says when that is nothing.
type lessonGroup struct {
	lessons.Group
	Label, About, None string
}

var lessonGroups = []lessonGroup{
	{lessons.InForce, "In force", "What briefs and search draw on, the last changed first.", "No lessons yet"},
	{lessons.Stale, "Stale", "A sandbox found that their code has changed or gone on its default branch.", "No lesson is known to be stale"},
	{lessons.Duplicated, "Duplicated", "Each has most of its words in common with another. The original comes first.", "No lesson repeats another"},
	{lessons.Unused, "Never used", "No brief has had these. The oldest come first.", "Briefs have used every lesson"},
	{lessons.Superseded, "Superseded", "Newer lessons have taken their place, so briefs and search leave them out.", "No lesson is superseded"},
}

type presentLesson struct {
	lessons.Lesson
	Added     []string
	MoreAdded int
}

func registerLessons(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "lessons.html", frame.TabLessons, loadLessons)
	site.Get(paths.ProjectRoute+"/lessons", page.Show)
	site.Post(paths.ProjectRoute+"/lessons", page.Form(settleLesson))
}

func loadLessons(r *frame.Request) (view lessonsView, _ error) {
	offset, err := place(r)
	if err != nil {
		return view, err
	}
	query := lessons.Query{Group: lessons.Group(r.Query("show")), Demand: r.Query("demand"), Offset: int(offset)}
	page, err := r.Service.Lessons.List(r.Context(), r.Call, r.Project.Name, query)
	for _, group := range lessonGroups {
		link := frame.Link{Label: group.Label, URL: r.Here("after", "", "show", string(group.Group)), Count: int64(page.Counts[group.Group])}
		if link.Current = group.Group == query.Group; link.Current {
			view.Group = group
		}
		view.Tabs = append(view.Tabs, link)
	}
	for _, l := range page.Lessons {
		row := presentLesson{Lesson: l}
		if l.Change != nil {
			row.Added, row.MoreAdded = cut(l.Change.Added, addedLines)
		}
		for i, line := range row.Added {
			row.Added[i] = clip.Runes(line, addedRunes)
		}
		view.Lessons = append(view.Lessons, row)
	}
	view.Pager = frame.PagerTo(r, page.Next)
	return view, err
}

func settleLesson(r *frame.Request) (string, error) {
	path, seen := r.PostFormValue("path"), r.Field("seen")
	if r.Field("action") == "promote" {
		rule, err := r.Service.Lessons.Promote(r.Context(), r.Call, r.Project.Name, path, seen)
		if err != nil {
			return "", err
		}
		r.Notify("%s is now the rule %s. Agents load it at their next start or sync.", path, rule.Path)
		return r.Here(), nil
	}
	if _, err := r.Service.Lessons.Revise(r.Context(), r.Call, r.Project.Name, lessons.Revision{Path: path, Verdict: wire.Retire, Seen: seen}); err != nil {
		return "", err
	}
	r.Notify("Retired %s. It stays in history.", path)
	return r.Here(), nil
}
