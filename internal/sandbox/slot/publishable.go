package slot

import (
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
)

// checkPublishable refuses before the agent works what every push would have to refuse after.
func (s *slot) checkPublishable(ctx context.Context) error {
	if !s.CheckPublishable || exists(s.dir) {
		return nil
	}
	format, err := git.Command{GitDir: s.Cache, Args: []string{"rev-parse", "--show-object-format"}}.Text(ctx)
	if err != nil {
		return err
	}
	if format != "sha1" {
		without := "set in the workspace's pushes:\n  " + s.Name + ": false"
		if s.spec.Applied {
			without = "take the slot's push out of the Sandbox"
		}
		return refusal.New(gitshelf.ErrRefused, "slot %q: %s has SHA-256 object ids, and a push can publish only to a repository with SHA-1 ids", s.Name, s.URL).
			Fix("to work on it without publishing, %s", without)
	}
	listing, err := git.Command{GitDir: s.Cache, Args: []string{"for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/"}}.Text(ctx)
	if err != nil {
		return err
	}
	branches := strings.Split(listing, "\n")
	at := slices.IndexFunc(branches, func(other string) bool { return isUnder(s.spec.Branch, other) || isUnder(other, s.spec.Branch) })
	if at < 0 {
		return nil
	}
	// A name without a slash is under no branch.
	free := strings.ReplaceAll(s.spec.Branch, "/", "-")
	for slices.ContainsFunc(branches, func(other string) bool { return other == free || isUnder(other, free) }) {
		free += "-2"
	}
	return refusal.New(gitshelf.ErrConflict, "slot %q: %s has the branch %s, and git cannot keep %s beside it, so no push could publish that",
		s.Name, s.URL, branches[at], s.spec.Branch).Fix("create the sandbox with --branch %s", shell.Quote(free))
}

func isUnder(branch, other string) bool { return strings.HasPrefix(branch, other+"/") }
