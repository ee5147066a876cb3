// Package importer brings an existing repository's history into a project, or
// only its instructions for agents into a shelf, by way of a temporary bare copy.
// Repeating either sends only what is new.
package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Request describes one import.
type Request struct {
	Project string
	// Source is a path or a URL.
	Source string
	// Kind is the project's own when empty, or shelf for a new project.
	Kind gitshelf.Kind
	// Into is the folder of a shelf that gets the files; "" is the root.
	Into string
	// Branch replaces the source's default branch.
	Branch string
	// SkipLostLFS lets a plain import go on without old LFS versions that the source lacks.
	SkipLostLFS bool
}

// Result says what an import did.
type Result struct {
	Project gitshelf.Project `json:"project"`
	// Pushed counts the refs that had something new.
	Pushed int `json:"pushed"`
	// LostLFS are the versions of large files that the project did not get.
	LostLFS []LargeFile `json:"lostLfs,omitempty"`
}

// transfer is the temporary copy, with the way to the project.
type transfer struct {
	git     usergit.Git
	server  *remote.Server
	project gitshelf.Project
}

// Import creates the project only once the source has proved usable.
func Import(ctx context.Context, git usergit.Git, server *remote.Server, r Request) (result Result, _ error) {
	r, err := r.resolve(ctx, server)
	if err != nil {
		return result, err
	}
	var history []string
	if r.Kind == gitshelf.KindShelf {
		history = []string{"--single-branch", "--no-tags"}
	}
	source, err := copySource(ctx, git, server.Trust, r, history...)
	if err != nil {
		return result, err
	}
	defer source.remove()
	if shallow, _ := source.git.Ask(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return result, refusal.Invalid("%q is a shallow clone, which lacks part of its history", source.name).
			Fix("run git fetch --unshallow in it, or import the repository that it was cloned from")
	}
	hasLargeFiles, lost, err := source.fetchLargeFiles(ctx, r)
	if err != nil {
		return result, err
	}
	result.LostLFS = lost
	result.Project, err = source.sendTo(ctx, server, r, func(t transfer) (err error) {
		if hasLargeFiles {
			if err := t.pushLargeFiles(ctx, len(lost) > 0); err != nil {
				return err
			}
		}
		if r.Kind == gitshelf.KindPlain {
			result.Pushed, err = t.pushPlain(ctx)
		} else {
			result.Pushed, err = t.pushShelf(ctx, r.Into)
		}
		return err
	})
	return result, err
}

// connect returns the way from the copy to a project.
func (s source) connect(ctx context.Context, server *remote.Server, project gitshelf.Project) (_ transfer, err error) {
	t := transfer{server: server, project: project}
	t.git, err = s.git.With(usergit.TrustSettings(ctx, server.Trust, server.URL)...).SignedIn(server.URL, server.Token, s.scratch)
	return t, err
}

// sendTo calls send with the project, which it creates if need be, and returns the project as it is afterwards.
func (s source) sendTo(ctx context.Context, server *remote.Server, r Request, send func(transfer) error) (gitshelf.Project, error) {
	// It looks first, because the admin of one project may not create any.
	project, err := server.Project(ctx, r.Project)
	isNew := errors.Is(err, gitshelf.ErrNotFound)
	if isNew {
		project, err = server.CreateProject(ctx, gitshelf.ProjectRequest{Name: r.Project, Kind: r.Kind})
	}
	if err != nil {
		return project, err
	}
	t, err := s.connect(ctx, server, project)
	if err == nil {
		err = send(t)
	}
	switch {
	case err == nil:
		return server.Project(ctx, r.Project)
	case isNew:
		return project, removeIfEmpty(ctx, server, project, err)
	}
	return project, err
}

// removeIfEmpty deletes a project that was made for a transfer that failed, unless
// something has reached it. It returns the failure, with what became of the project.
func removeIfEmpty(ctx context.Context, server *remote.Server, made gitshelf.Project, failure error) error {
	const patience = 10 * time.Second
	// An interrupted import cleans up too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	isEmpty, err := isUnused(ctx, server, made)
	if err == nil && !isEmpty {
		return failure
	}
	if err == nil {
		err = server.DeleteProject(ctx, made.Name)
	}
	message, fix := refusal.Split(failure.Error())
	code := refusal.Describe(failure).Code
	fix = cmp.Or(fix, "run the command again")
	if err != nil {
		return refusal.New(code, "%s; the new project may be left empty", message).Fix("%s; or remove it: gitshelf project delete %s", fix, made.Name)
	}
	return refusal.New(code, "%s, so the new project was removed", message).
		Fix("%s; to change a setting first: gitshelf project create %s --kind %s", fix, made.Name, made.Kind)
}

// isUnused reports whether nothing has happened in a project since it was made.
func isUnused(ctx context.Context, server *remote.Server, made gitshelf.Project) (bool, error) {
	page, err := server.Events(ctx, made.Name, gitshelf.EventQuery{})
	return !slices.ContainsFunc(page.Events, func(event gitshelf.Event) bool {
		// A refused push may leave an item, which holds nothing that the source lacks.
		return event.Type != gitshelf.EventProjectCreated && event.Attention == nil
	}), err
}

// resolve settles the kind and the folder, and refuses what cannot work.
func (r Request) resolve(ctx context.Context, server *remote.Server) (Request, error) {
	identity, err := server.Whoami(ctx)
	if err != nil {
		return r, err
	}
	// A person's access depends on the project, and the server judges it.
	if identity.Actor.Demand != "" {
		return r, refusal.New(gitshelf.ErrForbidden, "an import needs admin access, and this token has %s access", identity.Access).
			Fix("log in as an admin of the project, or use the admin token: --token-file DATA/admin.token")
	}
	existing, err := server.Project(ctx, r.Project)
	if err != nil && !errors.Is(err, gitshelf.ErrNotFound) {
		return r, err
	}
	r.Kind = cmp.Or(r.Kind, existing.Kind, gitshelf.KindShelf)
	switch {
	case r.Kind != gitshelf.KindShelf && r.Kind != gitshelf.KindPlain:
		return r, refusal.Invalid("%q is not a kind of project", r.Kind).Fix("pass --kind shelf or --kind plain")
	case existing.Kind != "" && r.Kind != existing.Kind:
		return r, refusal.New(gitshelf.ErrConflict, "%s is a %s project, and keeps its kind", existing.Name, existing.Kind).
			Fix("leave out --kind, or import under a new name")
	case r.SkipLostLFS && r.Kind != gitshelf.KindPlain:
		return r, refusal.Invalid("a shelf takes no large file without its bytes").Fix("leave out --skip-lost-lfs, or import with --kind plain")
	case r.Into == "":
		return r, nil
	case r.Kind == gitshelf.KindPlain:
		return r, refusal.Invalid("a plain project takes the history unchanged").Fix("leave out --into")
	}
	r.Into = strings.TrimRight(strings.TrimPrefix(r.Into, "./"), "/")
	if slices.ContainsFunc(strings.Split(r.Into, "/"), isBadSegment) {
		return r, refusal.Invalid("%q is not a folder of a shelf", r.Into).
			Fix("name it from the shelf's root, such as --into index/handbook")
	}
	return r, nil
}

func isBadSegment(name string) bool {
	return name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git")
}

// serverHeads is where the copy keeps the project's branches.
const serverHeads = "refs/server/"

func (t transfer) fetch(ctx context.Context, branches string) error {
	_, err := t.git.Run(ctx, "fetch", t.git.Verbosity(), "--no-tags", "--no-auto-gc", "--no-recurse-submodules",
		"--", t.server.CloneURL(t.project), "+refs/heads/"+branches+":"+serverHeads+branches)
	return usergit.Explain(err, refusal.New(gitshelf.ErrRefused, "git could not fetch %s", t.project.Name).
		Fix("mend what git says above, and run the command again"))
}

// push overrides the user's settings that would add to what is sent.
func (t transfer) push(ctx context.Context, refspecs ...string) error {
	_, err := t.git.Run(ctx, slices.Concat(
		[]string{"push", t.git.Verbosity(), "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"},
		[]string{"--push-option=" + wire.ImportOption, "--", t.server.CloneURL(t.project)}, refspecs)...)
	return err
}

func (t transfer) isAncestor(ctx context.Context, older, newer string) bool {
	_, ok := t.git.Ask(ctx, "merge-base", "--is-ancestor", older, newer)
	return ok
}
