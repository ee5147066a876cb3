package saving

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// This file takes the snapshots of a clone that has work, less what cannot be saved.

// snapshot writes its objects to a folder of the saver's, which borrows the clone's.
func (c *capture) snapshot(ctx context.Context, all []*worktree.Tree) error {
	objects := c.saver.path(objectsFolder, "of-"+c.slot)
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(c.trees[0].CommonDir, "objects")+"\n"), 0o600); err != nil {
		return err
	}
	var files []string
	for _, tree := range c.trees {
		tree.Git = tree.With("GIT_OBJECT_DIRECTORY=" + objects)
		except, err := c.unfit(ctx, tree, all)
		if err != nil {
			return err
		}
		working, complaints, err := tree.WorkingTreeExcept(ctx, except)
		if err != nil {
			return err
		}
		for _, complaint := range complaints {
			c.omit("a file that git refuses: %s", complaint)
		}
		files = append(files, working)
	}
	passedOver, err := c.passedOver(ctx)
	if err != nil {
		return err
	}
	keep := func(name, id string) string {
		if passedOver[name] {
			return ""
		}
		return id
	}
	err = c.captureEach(ctx, keep, func(i int) (worktree.Contents, error) { return worktree.Contents{Files: files[i]}, nil })
	if _, ok := errors.AsType[*tooLarge](err); ok {
		return c.captureAroundLarge(ctx, keep, files)
	}
	return err
}

// unfit lists the uncommitted paths to pass over, and names those that are work.
func (c *capture) unfit(ctx context.Context, tree *worktree.Tree, all []*worktree.Tree) (except []string, _ error) {
	changed, err := tree.Uncommitted(ctx)
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	edited, err := tree.Edited(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range changed {
		path := filepath.Join(tree.Dir, name)
		_, isEdited := slices.BinarySearch(edited, name)
		info, err := os.Lstat(path)
		switch {
		case !isEdited, slices.ContainsFunc(all, func(other *worktree.Tree) bool { return other.Dir == path }):
		case err != nil:
			continue
		case info.IsDir() && worktree.Exists(filepath.Join(path, ".git")):
			// Of a submodule that is as the index has it, nothing more is needed.
			if !strings.HasSuffix(name, "/") && tree.With("GIT_LITERAL_PATHSPECS=1").Run(ctx, "diff-files", "--quiet", "--ignore-submodules=none", "--", name) == nil {
				break
			}
			c.omit("%q, which is a git repository of its own", c.shortName(path))
		case info.Mode().IsRegular() && info.Size() > c.limit && !c.isInChain(ctx, tree, name, info.Size()):
			c.omit("%q, %s", c.shortName(path), c.whyLarge())
		case info.Mode().IsRegular() && !isReadable(path):
			c.omit("%q, which cannot be read", c.shortName(path))
		case !info.Mode().IsRegular() && !info.IsDir() && info.Mode()&os.ModeSymlink == 0:
			c.omit("%q, which is no longer a file", c.shortName(path))
		default:
			continue
		}
		except = append(except, name)
	}
	return except, nil
}

func isReadable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil || errors.Is(err, os.ErrNotExist)
}

// isInChain reports whether a file was saved while there was room, and so takes no more.
func (c *capture) isInChain(ctx context.Context, tree *worktree.Tree, name string, size int64) bool {
	return size <= fileLimits[0] && c.part.has[c.key(tree.Ask(ctx, "hash-object", "--", name))]
}

// passedOver returns the tags that upstream has, and the refs that cannot be a snapshot's parents.
func (c *capture) passedOver(ctx context.Context) (map[string]bool, error) {
	refs, err := c.trees[0].Lines(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(*objecttype)")
	passedOver := map[string]bool{}
	for _, line := range refs {
		fields := strings.Fields(line)
		name, id, target := fields[0], fields[1], fields[len(fields)-1]
		passedOver[name] = c.upstream[name] == id || target != "commit"
		if c.upstream[name] != id && target != "commit" {
			c.omit("%s, which names no commit", name)
		}
	}
	return passedOver, err
}

// captureAroundLarge takes each branch and HEAD as it was before it gained a file that is
// too large. What came after is saved as a worktree's uncommitted files.
func (c *capture) captureAroundLarge(ctx context.Context, keep func(name, id string) string, files []string) error {
	keepFitting := func(name, id string) string {
		if keep(name, id) == "" {
			return ""
		}
		large := c.largeIn(ctx, id)
		switch {
		case large == "":
			return id
		case name == worktree.StashRef:
			c.omit("a stash with %q, %s", large, c.whyLarge())
			return ""
		}
		c.omit("the commits of %s from the one with %q, %s", name, large, c.whyLarge())
		return c.lastFitting(ctx, id)
	}
	return c.captureEach(ctx, keepFitting, func(i int) (contents worktree.Contents, err error) {
		tree := c.trees[i]
		if contents.Files, err = c.withoutLarge(ctx, tree, files[i]); err != nil {
			return contents, err
		}
		whole, err := tree.Capture(ctx, contents)
		if large := c.largeIn(ctx, whole); err == nil && large != "" {
			c.omit("which files of %q were committed or staged since %q, %s", filepath.Base(tree.Dir), large, c.whyLarge())
			contents.Rewind, contents.Base = true, c.lastFitting(ctx, tree.Resolve(ctx, "HEAD"))
		}
		return contents, err
	})
}

// largeIn names a new file in a commit's history that is too large, or returns "". The last measure reports any failure.
func (c *capture) largeIn(ctx context.Context, commit string) string {
	_, _, err := c.newObjects(ctx, []string{commit}, c.tips)
	if large, ok := errors.AsType[*tooLarge](err); ok {
		return large.name
	}
	return ""
}

// lastFitting returns the commit, or the nearest first parent without such a file, or "".
func (c *capture) lastFitting(ctx context.Context, commit string) string {
	own, _ := c.trees[0].Query(ctx).Walk([]string{commit}, c.tips, "--first-parent")
	switch fitting := sort.Search(len(own), func(i int) bool { return c.largeIn(ctx, own[i]) == "" }); {
	case fitting < len(own):
		return own[fitting]
	case len(own) == 0:
		return commit
	}
	return c.trees[0].Resolve(ctx, own[len(own)-1]+"^")
}

func (c *capture) withoutLarge(ctx context.Context, tree *worktree.Tree, files string) (string, error) {
	var others, removals []string
	if base := c.lastFitting(ctx, tree.Resolve(ctx, "HEAD")); base != "" {
		others = []string{base + "^{tree}"}
	}
	for {
		_, _, err := c.newObjects(ctx, []string{files}, others)
		large, ok := errors.AsType[*tooLarge](err)
		if !ok || slices.Contains(removals, large.name) {
			return files, err
		}
		c.omit("%q, %s", large.name, c.whyLarge())
		removals = append(removals, large.name)
		if files, err = tree.TreeOf(ctx, files, []string{"0 " + strings.Repeat("0", len(files)) + "\t" + large.name}); err != nil {
			return "", err
		}
	}
}

// captureEach fails with tooLarge if the snapshots hold such a file.
func (c *capture) captureEach(ctx context.Context, keep func(name, id string) string, contentsOf func(int) (worktree.Contents, error)) (err error) {
	shallow, _ := os.ReadFile(filepath.Join(c.trees[0].CommonDir, "shallow")) // Few clones have one.
	c.saved = repository{Slot: c.slot, URL: c.url}
	if len(shallow) > 0 {
		c.saved.Shallow = strings.Fields(string(shallow))
	}
	var snapshots []string
	for i, tree := range c.trees {
		contents, err := contentsOf(i)
		if err != nil {
			return err
		}
		saved := savedWorktree{Main: isSameFolder(tree.Dir, c.main)}
		if i == 0 {
			contents.Keep, contents.Rewritten = keep, c.rewritten
		} else {
			saved.Dir = c.placeOf(tree)
		}
		if saved.Snapshot, err = tree.Capture(ctx, contents); err != nil {
			return err
		}
		c.saved.Worktrees, snapshots = append(c.saved.Worktrees, saved), append(snapshots, saved.Snapshot)
	}
	c.objects, c.largeFiles, err = c.newObjects(ctx, snapshots, c.tips)
	return err
}

func isSameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// placeOf moves a worktree from outside the work folder into its slot's, since only that is sure to be there at a restore.
func (c *capture) placeOf(tree *worktree.Tree) string {
	work, _ := filepath.EvalSymlinks(c.saver.spec.Work) // git's paths have no links
	if dir, err := filepath.Rel(work, tree.Dir); err == nil && filepath.IsLocal(dir) {
		return dir
	}
	return filepath.Join(c.slot, "restored-"+filepath.Base(tree.GitDir))
}
