// Package importer brings an existing repository's history into a project, by
// way of a temporary bare copy. Repeating an import sends only what is new.
package importer

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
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
}

// Result says what an import did.
type Result struct {
	Project gitshelf.Project `json:"project"`
	// Pushed counts the refs that had something new.
	Pushed int `json:"pushed"`
}

// transfer is the temporary copy, with the way to the project.
type transfer struct {
	git     usergit.Git
	server  *remote.Server
	project gitshelf.Project
}

// Import creates the project only once the source has proved usable.
func Import(ctx context.Context, git usergit.Git, server *remote.Server, r Request) (Result, error) {
	r, err := r.resolve(ctx, server)
	if err != nil {
		return Result{}, err
	}
	scratch, err := os.MkdirTemp("", "gitshelf-import-")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	git, hasLargeFiles, err := copySource(ctx, git, server.Trust, r, filepath.Join(scratch, "source.git"))
	if err != nil {
		return Result{}, err
	}
	t := transfer{server: server}
	git = git.With(usergit.TrustSettings(ctx, server.Trust, server.URL)...)
	if t.git, err = git.SignedIn(server.URL, server.Token, scratch); err != nil {
		return Result{}, err
	}
	if t.project, err = findOrCreate(ctx, server, r); err != nil {
		return Result{}, err
	}
	if hasLargeFiles {
		if err := t.pushLargeFiles(ctx); err != nil {
			return Result{}, err
		}
	}
	var result Result
	if r.Kind == gitshelf.KindPlain {
		result.Pushed, err = t.pushPlain(ctx)
	} else {
		result.Pushed, err = t.pushShelf(ctx, r.Into)
	}
	if err == nil {
		result.Project, err = server.Project(ctx, r.Project)
	}
	return result, err
}

// findOrCreate looks first, because the admin of one project may not create any.
func findOrCreate(ctx context.Context, server *remote.Server, r Request) (gitshelf.Project, error) {
	if project, err := server.Project(ctx, r.Project); !errors.Is(err, gitshelf.ErrNotFound) {
		return project, err
	}
	return server.CreateProject(ctx, gitshelf.ProjectRequest{Name: r.Project, Kind: r.Kind})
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
func (t transfer) push(ctx context.Context, options []string, refspecs ...string) error {
	_, err := t.git.Run(ctx, slices.Concat(
		[]string{"push", t.git.Verbosity(), "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"},
		options, []string{"--", t.server.CloneURL(t.project)}, refspecs)...)
	return err
}

func (t transfer) isAncestor(ctx context.Context, older, newer string) bool {
	_, ok := t.git.Ask(ctx, "merge-base", "--is-ancestor", older, newer)
	return ok
}

// copySource makes a bare copy in dir whose HEAD is the branch to import, and
// returns a Git that works on it, and whether it holds LFS objects.
func copySource(ctx context.Context, user usergit.Git, roots trust.Roots, r Request, dir string) (_ usergit.Git, hasLargeFiles bool, _ error) {
	// A local clone would carry over the source's grafts and missing objects.
	args := []string{"clone", user.Verbosity(), "--bare", "--no-local", "--no-reject-shallow"}
	if r.Kind == gitshelf.KindShelf {
		args = append(args, "--single-branch", "--no-tags")
	}
	if r.Branch != "" {
		args = append(args, "--branch="+r.Branch)
	}
	reader := user.With(git.Setting{Key: "clone.defaultRemoteName", Value: "origin"})
	if address, err := url.Parse(r.Source); err == nil {
		reader = reader.With(usergit.TrustSettings(ctx, roots, address)...)
	}
	name := text.WithoutCredentials(r.Source)
	if _, err := reader.Run(ctx, append(args, "--", r.Source, dir)...); err != nil {
		return user, false, usergit.Explain(err, refusal.Invalid("git could not read %q", name).
			Fix("name the top folder of a git repository or a URL that git clone accepts, and a branch that it has"))
	}
	user = user.In(dir)
	if err := checkCopy(ctx, user, r.Kind, name); err != nil {
		return user, false, err
	}
	hasLargeFiles, err := fetchLargeFiles(ctx, reader.In(dir), r.Kind, name)
	return user, hasLargeFiles, err
}

func checkCopy(ctx context.Context, user usergit.Git, kind gitshelf.Kind, name string) error {
	if shallow, _ := user.Ask(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return refusal.Invalid("%q is a shallow clone, which lacks part of its history", name).
			Fix("run git fetch --unshallow in it, or import the repository that it was cloned from")
	}
	if format, _ := user.Ask(ctx, "rev-parse", "--show-object-format"); format == "sha256" {
		return refusal.Invalid("%q uses SHA-256 object ids, and a project uses SHA-1", name).
			Fix("convert it with git fast-export --all and git fast-import, and import the result")
	}
	if _, ok := user.Ask(ctx, "rev-parse", "--verify", "HEAD"); ok {
		return nil
	}
	if refs, _ := user.Ask(ctx, "for-each-ref", "--count=1"); refs != "" && kind == gitshelf.KindPlain {
		return nil
	}
	return refusal.Invalid("the default branch of %q has no commit", name).
		Fix("commit the files there first, or name another branch with --branch BRANCH")
}
