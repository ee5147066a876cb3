package slot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// pendingFile, in the clone's .git, names the worktree that is being made. Only
// that one is ever deleted, since no other is sure to hold no work.
const pendingFile = "gitshelf-pending"

func (s *slot) gitPath(names ...string) string {
	return filepath.Join(append([]string{s.dir, ".git"}, names...)...)
}

// addWorktree calls add, unless the worktree is there.
func (s *slot) addWorktree(ctx context.Context, dir string, add func(context.Context, string) error) error {
	if pending, _ := os.ReadFile(s.gitPath(pendingFile)); string(pending) == dir {
		if err := s.clearUnfinished(dir); err != nil {
			return err
		}
	}
	if exists(filepath.Join(dir, ".git")) {
		return nil
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return refusal.Invalid("%s is in the way of a worktree", dir).Fix("move it aside, and attach again")
	}
	if err := s.forget(dir); err != nil {
		return err
	}
	if err := os.WriteFile(s.gitPath(pendingFile), []byte(dir), 0o664); err != nil {
		return err
	}
	if err := add(ctx, dir); err != nil {
		// Somebody may work in this folder before the next attach.
		return errors.Join(err, s.clearUnfinished(dir), os.Remove(s.gitPath(pendingFile)))
	}
	return os.Remove(s.gitPath(pendingFile))
}

func (s *slot) clearUnfinished(dir string) (err error) {
	for _, path := range []string{dir, s.gitPath("config.lock"), s.gitPath("packed-refs.lock"), s.gitPath("refs", "heads", s.spec.Branch+".lock")} {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// forget drops git's record of a worktree whose folder is gone, or was never
// named. git worktree prune would pass over one that a kill left locked.
func (s *slot) forget(dir string) error {
	parent, err := filepath.EvalSymlinks(filepath.Dir(s.dir))
	if err != nil {
		return err
	}
	gitFile := filepath.Join(parent, strings.TrimPrefix(dir, filepath.Dir(s.dir)), ".git")
	entries, _ := os.ReadDir(s.gitPath("worktrees"))
	for _, entry := range entries {
		text, _ := os.ReadFile(s.gitPath("worktrees", entry.Name(), "gitdir"))
		if named := strings.TrimSpace(string(text)); named == "" || named == gitFile {
			err = errors.Join(err, os.RemoveAll(s.gitPath("worktrees", entry.Name())))
		}
	}
	return err
}

func (s *slot) hasBranch(ctx context.Context) bool {
	return s.git(s.dir, "show-ref", "--quiet", "--verify", "refs/heads/"+s.spec.Branch).Run(ctx) == nil
}

// addBranch keeps a branch that the clone has, with whatever was committed to it.
func (s *slot) addBranch(ctx context.Context, dir string) error {
	if s.hasBranch(ctx) {
		// The agent may have checked it out elsewhere, which must not fail a resume.
		return s.git(s.dir, "worktree", "add", "--quiet", "--force", "--", dir, s.spec.Branch).Run(ctx)
	}
	if err := s.track(ctx); err != nil {
		return err
	}
	if s.found.Start == "" {
		return s.addUnborn(ctx, dir)
	}
	return s.git(s.dir, "worktree", "add", "--quiet", "--no-track", "-b", s.spec.Branch, "--", dir, s.found.Start).Run(ctx)
}

// track makes a plain pull follow the branch that this one continues or is cut
// from. With no such branch, it follows its own name.
func (s *slot) track(ctx context.Context) error {
	section := "branch." + s.spec.Branch
	if err := s.git(s.dir, "config", section+".remote", "origin").Run(ctx); err != nil {
		return err
	}
	if s.found.Follows == s.spec.Branch {
		if err := export.LetPullMerge(ctx, s.spec, s.Slot); err != nil {
			return err
		}
	}
	return s.git(s.dir, "config", section+".merge", cmp.Or(s.found.Change, heads+cmp.Or(s.found.Follows, s.spec.Branch))).Run(ctx)
}

// addUnborn does what worktree add --orphan does from git 2.42 on.
func (s *slot) addUnborn(ctx context.Context, dir string) error {
	tree, err := s.git(s.dir, "mktree").Text(ctx)
	if err != nil {
		return err
	}
	commit, err := s.git(s.dir, "commit-tree", "-m", "Empty", tree).Text(ctx)
	if err != nil {
		return err
	}
	if err := s.git(s.dir, "worktree", "add", "--quiet", "--detach", "--", dir, commit).Run(ctx); err != nil {
		return err
	}
	if err := s.git(dir, "symbolic-ref", "HEAD", "refs/heads/"+s.spec.Branch).Run(ctx); err != nil {
		return err
	}
	// The reflog would show the empty commit as work that was never published.
	return s.git(dir, "reflog", "expire", "--expire=all", "--all").Run(ctx)
}

func (s *slot) addReview(ctx context.Context, dir string) error {
	return s.git(s.dir, "worktree", "add", "--quiet", "--detach", "--", dir, s.found.Review).Run(ctx)
}
