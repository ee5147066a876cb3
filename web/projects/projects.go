// Package projects lists and creates projects.
package projects

import (
	"embed"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/projects"
	"github.com/gitshelf/gitshelf/web/frame"
)

const pageSize = 50

//go:embed *.html *.css
var files embed.FS

// Register adds the pages to the site.
func Register(site *frame.Site) {
	group := site.Group(files, nil)
	list := frame.NewPage(group, "list.html", frame.TabProjects, loadList)
	form := frame.NewPage(group, "new.html", frame.TabProjects, loadForm)
	site.Get("/{$}", list.Show)
	site.Get("/new", form.Show)
	site.Post("/new", form.Form(create))
}

type listView struct {
	Rows      []row
	Pager     frame.Pager
	MayCreate bool
}

type row struct {
	projects.Summary
	Open int
}

// Subject is the first line of the last commit that was pushed.
func (r row) Subject() string {
	if r.LastPush == nil || len(r.LastPush.Commits) == 0 {
		return ""
	}
	return r.LastPush.Commits[len(r.LastPush.Commits)-1].Subject
}

// MirrorState is that of the mirror that is worst off, or empty if there is none.
func (r row) MirrorState() gitshelf.MirrorState {
	for _, state := range []gitshelf.MirrorState{gitshelf.MirrorFailing, gitshelf.MirrorDiverged, gitshelf.MirrorPending, gitshelf.MirrorSynced} {
		for _, mirror := range r.Mirrors {
			if mirror.State == state {
				return state
			}
		}
	}
	return ""
}

func loadList(r *frame.Request) (listView, error) {
	summaries, next, err := r.Service.Projects.Summaries(r.Context(), r.Call, strings.TrimSpace(r.Query("q")), r.Paging(pageSize))
	if err != nil {
		return listView{}, err
	}
	form, err := loadForm(r)
	view := listView{Pager: r.Pager(next), MayCreate: form.MayCreate}
	for _, summary := range summaries {
		view.Rows = append(view.Rows, row{Summary: summary, Open: r.OpenAttention()[summary.Name]})
	}
	return view, err
}

type formView struct {
	MayCreate bool
	// Orgs are those to choose from. A server's admin may name any.
	Orgs []string
}

func loadForm(r *frame.Request) (formView, error) {
	if r.Call.Admin {
		return formView{MayCreate: true}, nil
	}
	orgs, err := r.Service.People.ManagedOrgs(r.Context(), r.Call)
	return formView{MayCreate: len(orgs) > 0, Orgs: orgs}, err
}

func create(r *frame.Request) (string, error) {
	project, created, err := r.Service.Projects.Create(r.Context(), r.Call, gitshelf.ProjectRequest{
		Name: r.Field("org") + "/" + r.Field("name"), Kind: gitshelf.Kind(r.Field("kind")),
	})
	switch {
	case err != nil:
		return "", err
	case !created:
		return "", refusal.New(gitshelf.ErrConflict, "%s exists already", project.Name).Fix("choose another name, or open it from the list of projects")
	}
	r.Notify("Created %s.", project.Name)
	return r.Site.URL.Project(project.Name), nil
}
