// Package workspaces shows an executor's sandboxes and caches, and starts sandboxes.
package workspaces

import (
	"cmp"
	"embed"
	"html/template"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/sandboxes"
)

//go:embed *.html *.css
var files embed.FS

// refreshSeconds is how often the page loads again while a sandbox starts.
const refreshSeconds = "2"

var tones = map[string]string{
	"ready": "ok", "starting": "accent", "failed": "bad", "lost": "bad", "cached": "ok", "stale": "warn",
}

type pages struct{ desk *sandboxes.Desk }

type listView struct {
	sandboxes.View
	// Starts are those of which the executor does not tell.
	Starts   []sandboxes.Start
	Executor string
	MayStart bool
	// Refreshes says that the page will load again by itself.
	Refreshes bool
}

// Register adds the pages to the site, and their tab.
func Register(site *frame.Site, desk *sandboxes.Desk) {
	p := pages{desk}
	group := site.Group(files, template.FuncMap{"tone": func(state string) string { return tones[state] }})
	form := frame.NewPage(group, "start.html", frame.TabWorkspaces, p.loadForm)
	site.Get("/workspaces", frame.NewPage(group, "list.html", frame.TabWorkspaces, p.loadList).Show)
	site.Get("/workspaces/new", form.Show)
	site.Post("/workspaces/new", form.Form(p.start))
	site.HasWorkspaces = true
}

func (p pages) loadList(r *frame.Request) (view listView, err error) {
	// Before the sandboxes, so that a start that ends in between is in one of the two.
	view.Starts = p.desk.Starts(r.Call)
	if view.View, err = p.desk.View(r.Context(), r.Call); err != nil {
		return view, err
	}
	if slices.ContainsFunc(view.Starts, func(start sandboxes.Start) bool { return start.Failure == nil }) ||
		slices.ContainsFunc(view.Sandboxes, func(sandbox gitshelf.Sandbox) bool { return sandbox.State == gitshelf.SandboxStarting }) {
		r.Writer.Header().Set("Refresh", refreshSeconds)
		view.Refreshes = true
	}
	view.Starts = slices.DeleteFunc(view.Starts, func(start sandboxes.Start) bool {
		return slices.ContainsFunc(view.Sandboxes, func(sandbox gitshelf.Sandbox) bool { return isOf(sandbox, start) })
	})
	view.Executor, view.MayStart = cmp.Or(p.desk.Config.Executor, "local"), sandboxes.MayStart(r.Call) == nil
	return view, nil
}

// isOf tells a start's own sandbox from an older one of that name. A cluster's
// times are in whole seconds.
func isOf(sandbox gitshelf.Sandbox, start sandboxes.Start) bool {
	return sandbox.Name == start.Name && sandbox.CreatedAt.Unix() >= start.At.Unix()
}
