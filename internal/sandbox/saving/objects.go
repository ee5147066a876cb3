package saving

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// This file moves git's objects and LFS objects between a repository and a save.

// tooLarge is a file in a snapshot that is over the limit.
type tooLarge struct{ name string }

func (e *tooLarge) Error() string { return fmt.Sprintf("%q is too large to save", e.name) }

// key names an object among all of a chain's. line is its id, and may go on with its path.
func (c *capture) key(line string) string {
	id, _, _ := strings.Cut(line, " ")
	return c.slot + ":" + id
}

func lfsFile(commonDir, oid string) string {
	return filepath.Join(commonDir, "lfs", "objects", oid[:2], oid[2:4], oid)
}

// newObjects returns rev-list's lines for what tips reach, and neither others nor the chain have.
// It also returns the LFS objects that the clone has for the pointers among them. It fails with tooLarge.
func (c *capture) newObjects(ctx context.Context, tips, others []string) (lines []string, present []lfspointer.Pointer, _ error) {
	query := c.trees[0].Query(ctx)
	lines, err := query.Walk(tips, others, "--objects")
	if err != nil {
		return nil, nil, err
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return c.part.has[c.key(line)] })
	described, err := query.Lines(lines, "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectsize) %(objectname) %(rest)")
	if err != nil {
		return nil, nil, err
	}
	var small []string
	names := map[string]string{}
	for _, line := range described {
		fields := strings.SplitN(line, " ", 4)
		switch size, _ := strconv.ParseInt(fields[1], 10, 64); {
		case fields[0] != "blob":
		case size > c.limit:
			return nil, nil, &tooLarge{fields[3]}
		case size < lfspointer.MaxBytes:
			small, names[fields[2]] = append(small, fields[2]), fields[3]
		}
	}
	var large error
	err = query.Read(small, func(id string, content []byte) {
		switch pointer, ok := lfspointer.Parse(content); {
		case !ok || !worktree.Exists(lfsFile(c.trees[0].CommonDir, pointer.OID)):
		case pointer.Size > c.limit:
			large = &tooLarge{names[id]}
		default:
			present = append(present, pointer)
		}
	})
	return lines, present, errors.Join(err, large)
}

// write adds the capture's new objects to the part.
func (c *capture) write(ctx context.Context) error {
	if len(c.objects) == 0 {
		return nil
	}
	pack, err := os.Create(c.saver.path("pack"))
	if err != nil {
		return err
	}
	defer func() { _, _ = pack.Close(), os.Remove(pack.Name()) }()
	// One thread, so that the agent keeps the other cores and its memory.
	err = c.trees[0].Query(ctx)(gitquery.Input(c.objects), pack, "pack-objects", "--quiet", "--stdout", "--delta-base-offset", "--threads=1", "--window-memory=32m")
	if err == nil {
		err = c.part.addFile(entry{Kind: packEntry, Slot: c.slot}, pack.Name())
	}
	for _, pointer := range c.largeFiles {
		if err == nil {
			err = c.part.addFile(entry{Kind: lfsEntry, Slot: c.slot, ID: pointer.OID}, lfsFile(c.trees[0].CommonDir, pointer.OID))
		}
	}
	for _, line := range c.objects {
		c.part.has[c.key(line)] = true
	}
	return err
}

// importObjects gives a repository what the save has for it. It returns a git that sees only those objects.
func (u unpacked) importObjects(ctx context.Context, slot string, into *worktree.Tree) (worktree.Git, error) {
	objects, err := os.MkdirTemp(u.dir, "objects-")
	if err == nil {
		err = os.Mkdir(filepath.Join(objects, "pack"), 0o700)
	}
	own := into.With("GIT_OBJECT_DIRECTORY=" + objects)
	for _, e := range u.entries {
		switch {
		case err != nil || e.Slot != slot:
		case e.Kind == packEntry:
			err = errors.Join(indexPack(ctx, own, e.file), indexPack(ctx, into.Git, e.file))
		case e.Kind == lfsEntry && e.ID != "":
			err = importLFS(e, into.CommonDir)
		}
	}
	return own, err
}

func indexPack(ctx context.Context, g worktree.Git, name string) error {
	pack, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = pack.Close() }()
	return g.Query(ctx)(pack, io.Discard, "index-pack", "--stdin")
}

func importLFS(e unpackedEntry, commonDir string) error {
	target := lfsFile(commonDir, e.ID)
	if worktree.Exists(target) {
		return nil
	}
	from, err := os.Open(e.file)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	to, err := os.Create(target + ".partial")
	if err != nil {
		return err
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(to, sum), from)
	if err = errors.Join(err, to.Close()); err == nil && fmt.Sprintf("%x", sum.Sum(nil)) != e.ID {
		err = errDamaged
	}
	if err != nil {
		return errors.Join(err, os.Remove(to.Name()))
	}
	return os.Rename(to.Name(), target)
}

// isWhole reports whether the repository has these objects with all their history.
func isWhole(ctx context.Context, g worktree.Git, ids ...string) bool {
	return g.Run(ctx, slices.Concat([]string{"rev-list", "--objects", "--quiet"}, ids, []string{"--not", "--all", "--alternate-refs", "--"})...) == nil
}

// reading is a worktree's snapshot, as far as a repository has its history.
type reading struct {
	savedWorktree
	snapshot worktree.Snapshot
	// isWhole is false if only the changed files can be had.
	isWhole bool
}

// read also names the refs and stashes that it dropped for lack of their history.
func (r repository) read(ctx context.Context, g worktree.Git) (readings []reading, dropped []string, _ error) {
	for _, w := range r.Worktrees {
		snapshot, err := g.Snapshot(ctx, w.Snapshot)
		if err != nil {
			return nil, nil, err
		}
		whole := isWhole(ctx, g, snapshot.ID)
		if !whole {
			dropped = append(dropped, snapshot.Prune(func(commit string) bool { return isWhole(ctx, g, commit) })...)
			whole = isWhole(ctx, g, snapshot.Needs()...)
		}
		readings = append(readings, reading{w, snapshot, whole})
	}
	return readings, dropped, nil
}

func (w savedWorktree) describe() string {
	switch {
	case w.Main:
		return "its branch"
	case w.Dir == "":
		return "the clone's own worktree"
	}
	return fmt.Sprintf("the worktree %q", w.Dir)
}

// ownFiles lists, as "MODE ID\tPATH" records, the files under a tree that the save itself
// holds. They are the ones that differ from upstream's, and all that is left when that has dropped their history.
func ownFiles(ctx context.Context, own worktree.Git, tree, prefix string) (files []string, _ error) {
	entries, err := own.Records(ctx, "ls-tree", "-z", tree)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, record := range entries {
		ids = append(ids, strings.Fields(record)[2]) // "MODE TYPE ID\tNAME"
	}
	kinds, err := own.Query(ctx).Lines(ids, "cat-file", "--batch-check=%(objecttype)")
	for i, kind := range kinds {
		header, name, _ := strings.Cut(entries[i], "\t")
		switch kind {
		case "blob":
			files = append(files, strings.Fields(header)[0]+" "+ids[i]+"\t"+prefix+name)
		case "tree":
			inside, err := ownFiles(ctx, own, ids[i], prefix+name+"/")
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		}
	}
	return files, err
}

// savedFiles is ownFiles for all of a snapshot.
func savedFiles(ctx context.Context, own worktree.Git, snapshot string) ([]string, error) {
	commit, err := own.Output(ctx, "cat-file", "commit", snapshot)
	first, _, _ := strings.Cut(commit, "\n")
	tree := strings.TrimPrefix(first, "tree ")
	if err != nil || !commitID.MatchString(tree) || own.Run(ctx, "cat-file", "-e", tree) != nil {
		return nil, err
	}
	return ownFiles(ctx, own, tree, "")
}
