package shelf

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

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
