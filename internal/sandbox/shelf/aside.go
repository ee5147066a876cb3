package shelf

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/wire"
)

// setAside leaves a conflict to a person, and returns the tip to go on from.
//
// The work that does not conflict lands now, as a commit of its own. That is a
// parent of the kept commit, so only the conflict is left for the person to
// merge, whatever becomes of the other files meanwhile.
func (c *checkout) setAside(ctx context.Context, head, tip string, stdout io.Writer) (string, error) {
	merged, conflicts, err := c.tryMerge(ctx, tip, head)
	if err != nil {
		return "", err
	}
	if err := c.checkNotEdited(ctx, head, merged, conflicts); err != nil {
		return "", err
	}
	kept, outcome := head, "All its changes wait with it"
	if withRest, err := c.landRest(ctx, head, tip, conflicts); err != nil {
		c.notice("The changes that do not conflict could not land: %s", reasonOf(err))
	} else if withRest != "" {
		kept, outcome = withRest, "Your other changes have landed"
	}
	_, err = c.push(ctx, kept+":"+mainRef, "--push-option="+wire.SetAsideOption)
	if item := conflictItem(err); item != "" {
		fmt.Fprintf(stdout, "Someone else also changed %s, so a person will merge it: attention item %s.\n"+
			"Your version is safe on the server, and in commit %.12s here. %s.\n"+
			"The checkout has main's version until a later sync brings the result. Carry on.\n", listPaths(conflicts), item, kept, outcome)
	} else if err != nil {
		return "", err
	}
	return c.fetchMain(ctx)
}

// tryMerge merges as the server does, and returns the tree and its conflicts.
func (c *checkout) tryMerge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	records, err := c.records(ctx, "-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	if len(records) == 0 {
		return "", nil, fmt.Errorf("merge with main: %w", err)
	}
	for _, name := range records[1:] {
		if name = strings.TrimSuffix(strings.TrimSuffix(name, "~"+ours), "~"+theirs); !isManifest(name) {
			conflicts = append(conflicts, name)
		}
	}
	return records[0], slices.Compact(conflicts), nil
}

// checkNotEdited keeps a thread's unfinished edit from being parted from the
// commits that it builds on.
func (c *checkout) checkNotEdited(ctx context.Context, head, merged string, conflicts []string) error {
	uncommitted, err := c.uncommitted(ctx)
	if err != nil {
		return err
	}
	moving, err := c.changed(ctx, head, merged)
	if blocked := slices.DeleteFunc(intersect(uncommitted, append(moving, conflicts...)), isManifest); len(blocked) > 0 {
		return refuse(gitshelf.ErrConflict, "your commits conflict with main and are kept on the server, but pulling would overwrite uncommitted changes to "+listPaths(blocked), commitAllFix)
	}
	return err
}

// landRest lands head without its conflicting files. It returns the commit to
// keep in head's place, or "" when nothing landed.
func (c *checkout) landRest(ctx context.Context, head, tip string, conflicts []string) (string, error) {
	g, err := c.like(ctx, head)
	if err != nil {
		return "", err
	}
	bases, err := c.lines(ctx, "merge-base", "--all", head, tip)
	if err != nil {
		return "", err
	}
	tree, held, err := c.restTree(ctx, head, tip, bases, conflicts)
	if err != nil || tree == "" {
		return "", err
	}
	subject := c.ask(ctx, "log", "-1", "--no-show-signature", "--format=%s", head, "--")
	rest, err := g.commitTree(ctx, fmt.Sprintf("%s\n\nThe part of %s that does not conflict.", subject, head), tree, bases...)
	if err != nil {
		return "", err
	}
	if clean, err := c.mergesAround(ctx, tip, rest, held); err != nil || !clean {
		return "", err
	}
	if _, err := c.push(ctx, rest+":"+mainRef); err != nil {
		return "", err
	}
	return g.commitTree(ctx, subject+"\n\nThe part that conflicts, for a person to merge.", head+"^{tree}", head, rest)
}

// restTree is head's tree with the held files as they were, or "" when head
// changes no others.
func (c *checkout) restTree(ctx context.Context, head, tip string, bases, conflicts []string) (tree string, held []string, err error) {
	base := bases[0]
	if len(bases) > 1 {
		if base, _, err = c.tryMerge(ctx, bases[0], bases[1]); err != nil {
			return "", nil, err
		}
	}
	if held, err = c.withRenames(ctx, conflicts, base, head, tip); err != nil {
		return "", nil, err
	}
	changes, err := c.records(ctx, "diff-tree", "-r", "-z", head, base)
	if err != nil {
		return "", nil, err
	}
	var undo []string
	var others bool
	for change := range slices.Chunk(changes, 2) {
		// ":OLDMODE NEWMODE OLDID NEWID STATUS", and then the path.
		fields, name := strings.Fields(change[0]), change[1]
		if slices.ContainsFunc(held, func(h string) bool { return overlap(h, name) }) {
			undo = append(undo, fields[1]+" "+fields[3]+"\t"+name)
		} else if !isManifest(name) {
			others = true
		}
	}
	if !others || len(undo) == 0 {
		return "", held, nil
	}
	tree, err = c.treeOf(ctx, head, undo)
	return tree, held, err
}

// overlap reports whether two paths are the same, or one is a folder of the other.
func overlap(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// withRenames adds the other names that the paths have on either side.
func (c *checkout) withRenames(ctx context.Context, paths []string, base string, sides ...string) ([]string, error) {
	var renames [][]string
	for _, side := range sides {
		records, err := c.records(ctx, "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", base, side)
		if err != nil {
			return nil, err
		}
		for rename := range slices.Chunk(records, 3) {
			renames = append(renames, rename[1:])
		}
	}
	all := slices.Clone(paths)
	for _, names := range renames {
		if slices.Contains(paths, names[0]) || slices.Contains(paths, names[1]) {
			all = append(all, names...)
		}
	}
	return all, nil
}

// mergesAround reports whether rest would land without touching the held files.
func (c *checkout) mergesAround(ctx context.Context, tip, rest string, held []string) (bool, error) {
	merged, conflicts, err := c.tryMerge(ctx, tip, rest)
	if err != nil || len(conflicts) > 0 {
		return false, err
	}
	changed, err := c.changed(ctx, tip, merged)
	return len(intersect(changed, held)) == 0, err
}
