package shelf

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

var errOvertaken = errors.New("someone committed meanwhile")

const commitAllFix = "commit them too, and the server merges them:\n  gitshelf-sandbox sync -m 'Save work in progress'"

// move takes main and its files from one commit to another, and carries
// uncommitted changes along.
func (c *checkout) move(ctx context.Context, from, to string) error {
	if from == to {
		return nil
	}
	if err := c.clearWay(ctx, from, to); err != nil {
		return err
	}
	if !c.isOnMainAt(ctx, from) {
		return errOvertaken
	}
	if err := os.WriteFile(c.busyFile(), []byte(from+" "+to), 0o600); err != nil {
		return err
	}
	if err := c.switchFiles(ctx, from, to); err != nil {
		err = errors.Join(err, c.putBack(ctx, from, to))
		return refusal.New(gitshelf.ErrConflict, "all commits are on the server, but the files could not be updated: %s", err.Error()).
			Fix("sync again; if it names files that you changed, %s", commitAllFix)
	}
	err := c.Run(ctx, "update-ref", "-m", "gitshelf-sandbox sync", mainRef, to, from)
	if err != nil && ctx.Err() == nil && c.Resolve(ctx, mainRef) != from {
		err = errors.Join(errOvertaken, c.undoSwitch(ctx, from, to))
	}
	return err
}

func (c *checkout) isOnMainAt(ctx context.Context, commit string) bool {
	return c.Ask(ctx, "symbolic-ref", "--quiet", "HEAD") == mainRef && c.Resolve(ctx, mainRef) == commit
}

// putBack undoes a switch that stopped halfway, or the next commit would take
// the files that git wrote, and the one that it had just removed, for work.
func (c *checkout) putBack(ctx context.Context, from, to string) error {
	uncommitted, err := c.Uncommitted(ctx)
	if err != nil {
		return err
	}
	moving, err := c.Changed(ctx, from, to)
	if err != nil {
		return err
	}
	met := intersect(uncommitted, moving)
	edited, err := c.differing(ctx, slices.DeleteFunc(slices.Clone(met), c.hasNoFile), to)
	if err != nil {
		return err
	}
	work := slices.Concat(without(uncommitted, met), edited)
	switched := slices.DeleteFunc(met, func(name string) bool {
		return slices.ContainsFunc(work, func(other string) bool { return overlap(name, other) })
	})
	return c.revertFiles(ctx, switched, from, to)
}

// revertFiles removes the added files first, since one may stand where a folder was.
func (c *checkout) revertFiles(ctx context.Context, paths []string, from, to string) error {
	added, err := c.Records(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to)
	if err != nil {
		return err
	}
	added = intersect(added, paths)
	if err := c.Given(worktree.JoinRecords(added)).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return err
	}
	for _, name := range slices.DeleteFunc(slices.Clone(added), c.hasNoFile) {
		if err := os.Remove(filepath.Join(c.Dir, name)); err != nil {
			return err
		}
	}
	return c.OnPaths(ctx, without(paths, added), "restore", "--source="+from, "--staged", "--worktree")
}

func (c *checkout) hasNoFile(name string) bool {
	info, err := os.Lstat(filepath.Join(c.Dir, name))
	return err != nil || info.IsDir()
}

func (c *checkout) switchFiles(ctx context.Context, from, to string) error {
	if err := c.Run(ctx, "update-index", "-q", "--refresh"); err != nil && !worktree.ExitedWith(err, 1) {
		return err
	}
	return c.Run(ctx, "read-tree", "-m", "-u", from, to)
}

// undoSwitch puts the files back, unless the thread's commit took them in.
func (c *checkout) undoSwitch(ctx context.Context, from, to string) error {
	moved, err := c.Changed(ctx, from, to)
	if err != nil {
		return err
	}
	differing, err := c.Changed(ctx, "HEAD", to)
	if err != nil || len(intersect(moved, differing)) == 0 {
		return err
	}
	return c.switchFiles(ctx, to, from)
}

// clearWay refuses a move that would overwrite someone's uncommitted work. That
// is neither a manifest nor a file that already is as it is to become.
func (c *checkout) clearWay(ctx context.Context, from, to string) error {
	uncommitted, err := c.Uncommitted(ctx)
	if err != nil || len(uncommitted) == 0 {
		return err
	}
	moving, err := c.Changed(ctx, from, to)
	met := intersect(uncommitted, moving)
	if err != nil || len(met) == 0 {
		return err
	}
	manifests := slices.DeleteFunc(slices.Clone(met), func(name string) bool { return !isManifest(name) })
	met = slices.DeleteFunc(met, isManifest)
	if blocked, err := c.differing(ctx, met, to); err != nil {
		return err
	} else if len(blocked) > 0 {
		return refusal.New(gitshelf.ErrConflict, "all commits are on the server, but pulling would overwrite uncommitted changes to %s", listPaths(blocked)).
			Fix("%s", commitAllFix)
	}
	if err := c.Given(worktree.JoinRecords(met)).Run(ctx, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return err
	}
	for _, name := range manifests {
		c.notice("The server generates %q, so the edit to it was overwritten.", name)
		if err := os.RemoveAll(filepath.Join(c.Dir, name)); err != nil {
			return err
		}
	}
	return c.OnPaths(ctx, manifests, "reset", "--quiet")
}

// differing keeps the paths whose files on disk are not as tree has them.
func (c *checkout) differing(ctx context.Context, paths []string, tree string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	working, err := c.WorkingTree(ctx)
	if err != nil {
		return nil, err
	}
	changed, err := c.Changed(ctx, working, tree)
	return intersect(paths, changed), err
}
