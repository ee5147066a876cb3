package saving

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// source is a clone in the sandbox.
type source struct {
	// slot is "" for the shelf.
	slot     string
	url, dir string
	// main is the worktree in which the agent is meant to work.
	main     string
	declared sandbox.Slot
}

func (s *saver) sources() (all []source) {
	if shelf := s.spec.Shelf; shelf != nil {
		all = append(all, source{url: shelf.CloneURL, dir: shelf.Dir, main: shelf.Dir})
	}
	for _, slot := range s.spec.Slots {
		all = append(all, source{slot: slot.Name, url: slot.URL, dir: s.spec.CloneDir(slot), main: s.spec.BranchDir(slot), declared: slot})
	}
	return all
}

// quietGit runs in dir with the agent's settings, but for those that would write to its repository or start its programs.
func (s *saver) quietGit(dir string) worktree.Git {
	g := gitAt(dir).With("GIT_NO_REPLACE_OBJECTS=1")
	g.Config = []git.Setting{
		{Key: "core.hooksPath", Value: s.path("hooks")}, {Key: "core.fsmonitor", Value: "false"},
		{Key: "core.splitIndex", Value: "false"}, {Key: "core.safecrlf", Value: "false"}, {Key: "core.fsync", Value: "none"},
	}
	return g
}

// worktrees opens those of a clone that are on disk, its own first.
func (s *saver) worktrees(ctx context.Context, from source) (trees []*worktree.Tree, _ error) {
	records, err := s.quietGit(from.dir).Records(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		dir, ok := strings.CutPrefix(record, "worktree ")
		if !ok || !worktree.Exists(filepath.Join(dir, ".git")) {
			continue
		}
		tree, _, err := worktree.Open(ctx, s.quietGit(dir))
		if err != nil {
			return nil, err
		}
		tree.ScratchIndex = s.path("index")
		trees = append(trees, tree)
	}
	if len(trees) == 0 {
		return nil, fmt.Errorf("%s is no longer a clone", from.dir)
	}
	return trees, nil
}

// gitState changes whenever a git command changes the refs, the stashes, an index or a HEAD.
func gitState(ctx context.Context, trees []*worktree.Tree) (string, error) {
	refs, err := trees[0].Output(ctx, "for-each-ref", "--format=%(refname) %(objectname)")
	state := refs + stamp(filepath.Join(trees[0].CommonDir, "logs", "refs", "stash"))
	for _, tree := range trees {
		state += tree.Operation() + stamp(filepath.Join(tree.GitDir, "HEAD")) + stamp(filepath.Join(tree.GitDir, "index"))
	}
	return state, err
}

func stamp(name string) string {
	info, err := os.Lstat(name)
	if err != nil {
		return name + " is absent\n"
	}
	return stampOf(name, info)
}

func stampOf(name string, info fs.FileInfo) string {
	return fmt.Sprintln(name, info.Mode(), info.Size(), info.ModTime().UnixNano(), changeTime(info))
}

// survey sums up what the work looks like, from the times and sizes of its files.
type survey struct {
	sum   io.Writer
	began time.Time
	// isUnsure is set if the work could change without changing the sum.
	isUnsure bool
}

// clockTick is the coarsest step of a file's times.
const clockTick = time.Second

func (v *survey) add(name string, info fs.FileInfo) {
	fmt.Fprint(v.sum, stampOf(name, info))
	v.isUnsure = v.isUnsure || v.began.Sub(time.Unix(0, changeTime(info))).Abs() < clockTick
}

// fingerprint stays the same for as long as the work does, or is "". It is all that an idle sandbox costs.
func (s *saver) fingerprint(ctx context.Context, began time.Time) string {
	sum := sha256.New()
	v := &survey{sum: sum, began: began}
	for _, from := range s.sources() {
		if (worktree.Exists(from.dir) || worktree.Exists(from.main)) && s.surveyClone(ctx, v, from) != nil {
			return ""
		}
	}
	s.walkHome(func(name string, info fs.FileInfo, err error) {
		if fmt.Fprintln(sum, err); err == nil {
			v.add(name, info)
		}
	})
	if v.isUnsure {
		return ""
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func (s *saver) surveyClone(ctx context.Context, v *survey, from source) error {
	trees, err := s.worktrees(ctx, from)
	if err != nil {
		return err
	}
	state, err := gitState(ctx, trees)
	if err != nil {
		return err
	}
	fmt.Fprint(v.sum, state)
	for _, tree := range trees {
		names, err := s.uncommitted(ctx, tree)
		if err != nil {
			return err
		}
		for _, name := range names {
			name = filepath.Join(tree.Dir, name)
			if info, err := os.Lstat(name); err == nil {
				v.add(name, info)
			} else {
				fmt.Fprintln(v.sum, name)
			}
		}
	}
	return nil
}

// uncommitted asks with a copy of the index, which it refreshes. The agent's can leave git
// in doubt about every file after a checkout, and it would then read them all each time.
func (s *saver) uncommitted(ctx context.Context, tree *worktree.Tree) ([]string, error) {
	copied := s.path(fmt.Sprintf("index-%x", sha256.Sum256([]byte(tree.GitDir))))
	original := stamp(filepath.Join(tree.GitDir, "index"))
	if noted, _ := os.ReadFile(copied + ".from"); string(noted) != original {
		_ = os.Remove(copied) // The agent may have no index.
		if err := tree.CopyIndex(copied); err != nil {
			return nil, err
		}
		if err := os.WriteFile(copied+".from", []byte(original), 0o600); err != nil {
			return nil, err
		}
	}
	_ = os.Remove(copied + ".lock") // Only a save that was killed leaves one.
	// git status could do both, but would then lock and rewrite the submodules' own indexes.
	g := tree.With("GIT_INDEX_FILE=" + copied)
	_ = g.Run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh") // It fails for a changed file too.
	return g.Uncommitted(ctx)
}
