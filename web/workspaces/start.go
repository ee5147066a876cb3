package workspaces

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/sandboxes"
	"github.com/gitshelf/gitshelf/workspace"
)

const (
	// patience is long enough for the fence to refuse while the form is still there.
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
	config := p.desk.Config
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
	return r.Site.URL.Workspaces(), p.desk.Start(r.Call, request, patience)
}
