package shelf

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// division parts a conflicting commit's changes into those that land now and those that wait.
type division struct {
	bases []string
	// restTree has only the changes that land now. It is "" when there are none.
	restTree string
	// held are the paths that must not change on main meanwhile.
	held []string
	// waiting are the changed files that wait, although they do not conflict.
	waiting []string
	// joined are the files that only the server can merge.
	joined []string
}

// landRest lands the part of head that need not wait. It returns the commit to keep in head's
// place, or "" when nothing landed.
func (c *checkout) landRest(ctx context.Context, head, tip string, d division) (string, error) {
	g, err := c.Like(ctx, head)
	if err != nil || d.restTree == "" {
		return "", err
	}
	subject := c.Ask(ctx, "log", "-1", "--no-show-signature", "--format=%s", head, "--")
	rest, err := g.CommitTree(ctx, fmt.Sprintf("%s\n\nThe part of %s that only adds.", subject, head), d.restTree, d.bases...)
	if err != nil {
		return "", err
	}
	if clean, err := c.mergesAround(ctx, tip, rest, d); err != nil || !clean {
		return "", err
	}
	if err := c.pushMade(ctx, rest); err != nil {
		return "", err
	}
	return g.CommitTree(ctx, subject+"\n\nThe part that conflicts or removes text, for a person to merge.", head+"^{tree}", head, rest)
}

// divide lets only additions land. Text that head removes from one file may be what it adds to a
// conflicting one, and would then be nowhere on main until a person decides, or for good.
func (c *checkout) divide(ctx context.Context, head, tip string, conflicts []string) (d division, err error) {
	if d.bases, err = c.Lines(ctx, "merge-base", "--all", head, tip); err != nil {
		return d, err
	}
	base := d.bases[0]
	if len(d.bases) > 1 {
		if base, _, err = c.tryMerge(ctx, d.bases[0], d.bases[1]); err != nil {
			return d, err
		}
	}
	removing, err := c.removingText(ctx, base, head)
	if err != nil {
		return d, err
	}
	if d.held, err = c.withRenames(ctx, slices.Concat(conflicts, removing), base, head, tip); err != nil {
		return d, err
	}
	changes, err := c.Records(ctx, "diff-tree", "-r", "-z", head, base)
	if err != nil {
		return d, err
	}
	var undo []string
	var others bool
	for change := range slices.Chunk(changes, 2) {
		// ":OLDMODE NEWMODE OLDID NEWID STATUS", and then the path.
		fields, name := strings.Fields(change[0]), change[1]
		if slices.ContainsFunc(d.held, func(h string) bool { return overlap(h, name) }) {
			undo = append(undo, fields[1]+" "+fields[3]+"\t"+name)
			d.waiting = append(d.waiting, name)
		} else if !isManifest(name) {
			others = true
		}
	}
	d.waiting = without(d.waiting, conflicts)
	if others && len(undo) > 0 {
		d.restTree, err = c.TreeOf(ctx, head, undo)
	}
	return d, err
}

// removingText lists the files that head deletes, or changes other than by adding lines.
func (c *checkout) removingText(ctx context.Context, base, head string) ([]string, error) {
	paths, err := c.Records(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=DT", base, head)
	if err != nil {
		return nil, err
	}
	// Ending a file's last line, to add more after it, removes nothing.
	counts, err := c.Records(ctx, "diff-tree", "-r", "-z", "--numstat", "--ignore-space-at-eol", "--diff-filter=M", base, head)
	for _, record := range counts {
		// "ADDED\tREMOVED\tPATH", with dashes for a binary file.
		if fields := strings.SplitN(record, "\t", 3); fields[1] != "0" {
			paths = append(paths, fields[2])
		}
	}
	return slices.DeleteFunc(paths, isManifest), err
}

// overlap reports whether two paths are the same, or one is a folder of the other.
func overlap(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// withRenames adds the other names that the paths have on either side.
func (c *checkout) withRenames(ctx context.Context, paths []string, base string, sides ...string) ([]string, error) {
	var renames [][]string
	for _, side := range sides {
		records, err := c.Records(ctx, "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", base, side)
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
func (c *checkout) mergesAround(ctx context.Context, tip, rest string, d division) (bool, error) {
	merged, conflicts, err := c.tryMerge(ctx, tip, rest)
	if err != nil || len(without(conflicts, d.joined)) > 0 {
		return false, err
	}
	changed, err := c.Changed(ctx, tip, merged)
	return len(intersect(changed, d.held)) == 0, err
}
