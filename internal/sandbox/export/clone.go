package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// clone is a slot's repository, for the length of one command.
type clone struct {
	ctx  context.Context
	spec sandbox.Spec
	slot sandbox.Slot
	git  gitquery.Git
}

func open(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot) clone {
	return clone{ctx: ctx, spec: spec, slot: slot, git: gitIn(ctx, spec.CloneDir(slot))}
}

func find(ctx context.Context, spec sandbox.Spec, name string) (clone, error) {
	var names []string
	for _, slot := range spec.Slots {
		if slot.Name == name {
			return open(ctx, spec, slot), nil
		}
		names = append(names, slot.Name)
	}
	return clone{}, refusal.Failure("the sandbox has no slot %q", name).Fix("name one of %q", names)
}

func (c clone) ref() string { return heads + c.spec.Branch }

// gitIn runs git with the agent's own settings, without which a file that LFS
// or another filter wrote would look changed.
func gitIn(ctx context.Context, dir string, env ...string) gitquery.Git {
	return func(stdin io.Reader, stdout io.Writer, args ...string) error {
		err := git.Command{
			Dir: dir, Args: args, Stdin: stdin, Stdout: stdout,
			Env: slices.Concat(env, []string{
				"GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir),
			}),
		}.RunAsUser(ctx)
		if err != nil {
			return fmt.Errorf("in %s: %w", dir, err)
		}
		return nil
	}
}

type worktree struct {
	dir, head string
	// branch is a full ref name, or "" when HEAD is detached.
	branch string
}

func (c clone) worktrees() (trees []worktree, err error) {
	text, err := c.git.Text(nil, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}
	for field := range strings.SplitSeq(text, "\x00") {
		switch key, value, _ := strings.Cut(field, " "); key {
		case "worktree":
			trees = append(trees, worktree{dir: value})
		case "HEAD":
			trees[len(trees)-1].head = value
		case "branch":
			trees[len(trees)-1].branch = value
		}
	}
	return trees, nil
}

// uncommitted counts a worktree's changed and untracked files. One that was removed has none.
func uncommitted(ctx context.Context, dir string) (int, error) {
	if isAbsent(dir) {
		return 0, nil
	}
	files, err := gitIn(ctx, dir).Edited()
	return len(files), err
}

func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// visit is a reflog's line for a move to a commit that was already there.
var visit = regexp.MustCompile(`^\S+ (clone|checkout|reset):`)

// inSubmodules looks through a worktree's submodules, at any depth. git status
// is silent about their commits once the worktree's own commit pins them.
func inSubmodules(ctx context.Context, dir string) (found []Work, err error) {
	if isAbsent(dir) {
		return nil, nil
	}
	index, err := gitIn(ctx, dir).Text(nil, "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(index, "\x00") {
		_, name, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(entry, "160000 ") || isAbsent(filepath.Join(dir, name, ".git")) {
			continue
		}
		submodule := filepath.Join(dir, name)
		count, err := madeIn(gitIn(ctx, submodule))
		if err != nil {
			return nil, err
		}
		deeper, err := inSubmodules(ctx, submodule)
		if err != nil {
			return nil, err
		}
		found = slices.Concat(found, []Work{{Kind: Submodule, Count: count, Dir: submodule}}, deeper)
	}
	return found, nil
}

// madeIn counts the commits that a repository made and its remotes lack. A
// pinned commit may have been fetched by its id, so only the reflog tells them apart.
func madeIn(git gitquery.Git) (count int, err error) {
	head, err := git.Commits("HEAD")
	if err != nil || len(head) == 0 {
		return 0, err
	}
	own, err := git.Lines(head, "rev-list", "--stdin", "--branches", "--not", "--remotes")
	if err != nil || len(own) == 0 {
		return 0, err
	}
	moves, err := git.Lines(nil, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	made := map[string]bool{}
	for _, move := range slices.DeleteFunc(moves, visit.MatchString) {
		id, _, _ := strings.Cut(move, " ")
		made[id] = true
	}
	return len(slices.DeleteFunc(own, func(id string) bool { return !made[id] })), err
}
