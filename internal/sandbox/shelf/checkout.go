// Package shelf is the helper's work on a clone of a shelf: attaching it,
// syncing it, and parking what was never pushed. All of it goes over git.
//
// Threads share the checkout. So whatever can be is worked out beside it, in
// objects and scratch indexes, and it changes in one short step at the end.
package shelf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

const (
	mainRef = "refs/heads/main"
	// manifestName is manifest.Name, whose package is too large for the helper.
	manifestName = "MANIFEST.md"
)

func isManifest(name string) bool { return path.Base(name) == manifestName }

// checkout is a clone of a project.
type checkout struct {
	*worktree.Tree
	remote string
	// prefix is the user's folder within it, or "".
	prefix  string
	notices io.Writer
	// hasty is set by ParkHastily.
	hasty bool
}

// open opens the checkout that dir is in.
func open(ctx context.Context, dir string, notices io.Writer) (*checkout, error) {
	tree, prefix, err := worktree.Open(ctx, worktree.Git{Dir: dir})
	if err != nil {
		return nil, err
	}
	c := &checkout{Tree: tree, prefix: prefix, notices: notices}
	c.remote = cmp.Or(c.Ask(ctx, "config", "branch.main.remote"), "origin")
	return c, nil
}

// find opens the clone that a command is about. In a sandbox that is the
// project's, and never the slot that the agent happens to be in.
func find(ctx context.Context, notices io.Writer) (*checkout, error) {
	here, err := open(ctx, ".", notices)
	spec, specErr := sandbox.Load()
	if specErr != nil && !errors.Is(specErr, fs.ErrNotExist) {
		return nil, specErr
	}
	if shelf := spec.Shelf; shelf != nil {
		if err == nil && here.Ask(ctx, "config", "remote."+here.remote+".url") == shelf.CloneURL {
			return here, nil
		}
		return open(ctx, shelf.Dir, notices)
	}
	// Outside a clone of a shelf, it is the one that setup loaded into the agents.
	if chosen, _ := readChoice(); chosen.Shelf != "" && (err != nil || !here.isShelf(ctx)) {
		here, err = open(ctx, chosen.Shelf, notices)
	}
	const fix = "run it in a clone of the shelf, such as one from: gitshelf clone ORG/NAME"
	switch {
	case err != nil:
		return nil, refusal.Invalid("this folder is in no clone of a shelf: %s", err.Error()).
			Fix("%s", fix)
	case !here.isShelf(ctx):
		return nil, refusal.Invalid("%q is no clone of a shelf", here.Dir).Fix("%s", fix)
	}
	return here, nil
}

func (c *checkout) isShelf(ctx context.Context) bool {
	return c.Resolve(ctx, c.remoteMain()+":"+manifestName) != ""
}

// setUp gives a shelf's clone the settings and hooks that it lacks.
func (c *checkout) setUp(ctx context.Context) error {
	return shelfclone.SetUp(c.CommonDir, func(args ...string) error { return c.Run(ctx, args...) })
}

func (c *checkout) remoteMain() string { return "refs/remotes/" + c.remote + "/main" }

func (c *checkout) notice(format string, args ...any) { fmt.Fprintf(c.notices, format+"\n", args...) }

// command is a git command for a fix, which works from any folder.
func (c *checkout) command(rest string) string { return "git -C " + shell.Quote(c.Dir) + " " + rest }

// fetchMain returns the server's tip.
func (c *checkout) fetchMain(ctx context.Context) (string, error) {
	if err := c.fetch(ctx, "+"+mainRef+":"+c.remoteMain()); err != nil {
		return "", err
	}
	return c.Line(ctx, "rev-parse", "--verify", c.remoteMain())
}

func (c *checkout) fetch(ctx context.Context, refspec string) error {
	return c.Run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--", c.remote, refspec)
}

func intersect(paths, others []string) []string { return sift(paths, others, true) }

func without(paths, others []string) []string { return sift(paths, others, false) }

func sift(paths, others []string, keepShared bool) []string {
	within := make(map[string]bool, len(others))
	for _, name := range others {
		within[name] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return within[name] != keepShared })
}

// listPaths names paths in a sentence.
func listPaths(paths []string) string {
	const most = 20
	words := make([]string, min(len(paths), most))
	for i := range words {
		words[i] = fmt.Sprintf("%q", paths[i])
	}
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(paths)-most)
	}
	return strings.Join(words, ", ")
}
