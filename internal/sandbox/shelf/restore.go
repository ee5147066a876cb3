package shelf

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// restore goes on with an attempt that was cut short when resumed is set.
func (c *checkout) restore(ctx context.Context, ref gitshelf.Ref, resumed bool) error {
	// The branches too, by which git knows what is pushed.
	if err := c.Run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--", c.remote,
		"+"+ref.ID+":"+worktree.TransitRef, "+refs/heads/*:refs/remotes/"+c.remote+"/*"); err != nil {
		return err
	}
	defer c.dropTransit(ctx)
	snapshot, err := c.Snapshot(ctx, ref.ID)
	if errors.Is(err, worktree.ErrNoSnapshot) {
		return refusal.New(gitshelf.ErrRefused, "%s was not parked by this version of gitshelf-sandbox", ref.Name).
			Fix("take its files as a branch:\n  %s", c.command("fetch "+shell.Quote(c.remote)+" "+shell.Quote(ref.Name+":refs/heads/parked")))
	}
	if err != nil {
		return err
	}
	if err := c.checkRoom(ctx, ref, snapshot, resumed); err != nil {
		return err
	}
	if err := c.hold(ref, false); err != nil {
		return err
	}
	if err := c.Restore(ctx, snapshot); err != nil {
		return err
	}
	return c.hold(ref, true)
}

// checkRoom refuses to overwrite work that the checkout has of its own.
func (c *checkout) checkRoom(ctx context.Context, parked gitshelf.Ref, snapshot worktree.Snapshot, resumed bool) error {
	var replaced []string
	for _, ref := range snapshot.Refs {
		replaced = append(replaced, ref.Name)
	}
	own, err := c.hasWorkBeyond(ctx, parked, replaced...)
	if err == nil && !own && !resumed {
		var uncommitted []string
		uncommitted, err = c.Edited(ctx)
		own = len(uncommitted) > 0 || c.Operation() != ""
	}
	if err != nil || !own {
		return err
	}
	return refusal.New(gitshelf.ErrConflict, "the checkout has unpushed work of its own, which the parked work would overwrite").
		Fix("save that first:\n  gitshelf-sandbox sync -m 'Save work in progress'\n  gitshelf-sandbox unpark %s", shell.Quote(parked.Name))
}

// hasWorkBeyond reports whether the files, HEAD or the given refs hold something
// that is neither pushed nor in the parked work.
func (c *checkout) hasWorkBeyond(ctx context.Context, parked gitshelf.Ref, refs ...string) (bool, error) {
	uncommitted, err := c.Edited(ctx)
	if err != nil {
		return false, err
	}
	// git removes a file before it writes it.
	onDisk := slices.DeleteFunc(uncommitted, func(name string) bool { return !worktree.Exists(filepath.Join(c.Dir, name)) })
	if own, err := c.differing(ctx, onDisk, parked.ID); err != nil || len(own) > 0 {
		return true, err
	}
	commits, err := c.Line(ctx, slices.Concat([]string{"rev-list", "--max-count=1", "--ignore-missing", "HEAD"}, refs,
		[]string{"--not", "--remotes=" + c.remote, parked.ID, "--"})...)
	return commits != "", err
}
