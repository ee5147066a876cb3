// Package workspaces shows an executor's sandboxes and caches, and starts and stops sandboxes.
package workspaces

import (
	"cmp"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/service/sandboxes"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/workspace"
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
	Rows []row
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
	list := frame.NewPage(group, "list.html", frame.TabWorkspaces, p.loadList)
	site.Get("/workspaces", list.Show)
	site.Post("/workspaces", list.Form(p.tend))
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
	starting := slices.ContainsFunc(view.Starts, func(start sandboxes.Start) bool { return start.Failure == nil }) ||
		slices.ContainsFunc(view.Sandboxes, func(sandbox gitshelf.Sandbox) bool { return sandbox.State == gitshelf.SandboxStarting })
	// A refusal must stay until it is read.
	if starting && r.Method != http.MethodPost {
		r.Writer.Header().Set("Refresh", refreshSeconds)
		view.Refreshes = true
	}
	view.Starts = slices.DeleteFunc(view.Starts, func(start sandboxes.Start) bool {
		return slices.ContainsFunc(view.Sandboxes, func(sandbox gitshelf.Sandbox) bool { return isOf(sandbox, start) })
	})
	view.Executor, view.MayStart = cmp.Or(p.desk.Manager.Config().Executor, "local"), sandboxes.MayStart(r.Call) == nil
	for _, sandbox := range view.Sandboxes {
		listed := row{Sandbox: sandbox}
		if view.MayStart {
			listed.Buttons = buttonsOf(r, sandbox)
		}
		view.Rows = append(view.Rows, listed)
	}
	return view, nil
}

func isOf(sandbox gitshelf.Sandbox, start sandboxes.Start) bool {
	return sandbox.Name == start.Name && sandboxes.IsMadeSince(sandbox, start.At)
}

const (
	// patience is long enough for most failures to come while the form is still there.
	patience = time.Second

	inputField = "input:"
)

type formView struct {
	Definition string
	Tabs       []frame.Link
	Inputs     []input
	// Bound are the slots that every run gets.
	Bound    []workspace.Slot
	HasRepos bool
	Project  string
	// Fence is what a repository's URL must match.
	Fence []string
}

type input struct {
	workspace.Input
	Name, Field, Value string
	IsURL, IsRef       bool
}

func (p pages) loadForm(r *frame.Request) (view formView, _ error) {
	if err := sandboxes.MayStart(r.Call); err != nil {
		return view, err
	}
	config := p.desk.Manager.Config()
	names := slices.Sorted(maps.Keys(config.Workspaces))
	view.Definition, view.Project = cmp.Or(r.Query("definition"), cmp.Or(names...)), config.Project
	definition, ok := config.Workspaces[view.Definition]
	if !ok {
		return view, refusal.New(gitshelf.ErrNotFound, "the server's gitshelf.yaml has no workspace %.80q", view.Definition).
			Fix("define it under workspaces in that file, and start the server again")
	}
	for _, name := range names {
		view.Tabs = append(view.Tabs, frame.Link{Label: name, URL: r.Here("definition", name), Current: name == view.Definition})
	}
	for _, credential := range config.Credentials {
		view.Fence = append(view.Fence, credential.Match)
	}
	for _, slot := range definition.Repos {
		if slot.Kind() == workspace.SlotBound {
			view.Bound = append(view.Bound, slot)
		}
	}
	view.Inputs, view.HasRepos = inputsOf(r, definition), definition.Repos != nil
	return view, nil
}

// inputsOf puts the repositories first.
func inputsOf(r *frame.Request, definition workspace.Definition) []input {
	var urls, others []input
	for _, name := range slices.Sorted(maps.Keys(definition.Inputs)) {
		in := input{Input: definition.Inputs[name], Name: name, Field: inputField + name}
		in.IsURL = slices.ContainsFunc(definition.Repos, func(slot workspace.Slot) bool { return slot.URLInput == name })
		in.IsRef = slices.ContainsFunc(definition.Repos, func(slot workspace.Slot) bool { return slot.RefInput == name })
		if r.PostForm.Has(in.Field) {
			in.Value = strings.ReplaceAll(r.Field(in.Field), "\r\n", "\n")
		} else if in.Default != nil {
			in.Value = *in.Default
		}
		if in.IsURL {
			urls = append(urls, in)
		} else {
			others = append(others, in)
		}
	}
	return append(urls, others...)
}

// Shown leaves out a secret that was pasted with a URL.
func (in input) Shown() string {
	if parsed, err := repourl.Parse(in.Value); in.IsURL && (err != nil || parsed.Password() != "") {
		return repourl.Redact(in.Value)
	}
	return in.Value
}

func (p pages) start(r *frame.Request) (string, error) {
	form, err := p.loadForm(r)
	if err != nil {
		return "", err
	}
	request := workspace.Request{
		Definition: form.Definition, Name: r.Field("name"), Branch: r.Field("branch"),
		Project: r.Field("project"), Demand: r.Field("demand"), Inputs: map[string]string{},
	}
	for _, in := range form.Inputs {
		if in.Value == "" && in.Default == nil {
			return "", refusal.Invalid("the input %s is empty", in.Name).Fix("fill it in")
		}
		request.Inputs[in.Name] = in.Value
	}
	return r.Site.URL.Workspaces(), p.desk.Start(r.Context(), r.Call, request, patience)
}
