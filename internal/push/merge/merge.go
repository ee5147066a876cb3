// Package merge combines two commits' trees. When the sides changed different
// files it works in process; everything else is left to git merge-tree.
package merge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/push/quarantine"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Result is a merged tree, or the paths that stand in its way.
type Result struct {
	Tree      odb.ID
	Conflicts []string
	// Unsettled is set when git found conflicts.
	Unsettled
	// ByGit says that a process was needed.
	ByGit bool
}

// Files is the merged tree, with markers in the files that conflict.
func (r Result) Files() odb.ID {
	if r.Tree.IsZero() {
		return r.Marked
	}
	return r.Tree
}

// Settle returns the result with edits made, whose paths conflict no more.
func (r Result) Settle(store *odb.Store, edits []odb.Edit) (Result, error) {
	if len(edits) == 0 {
		return r, nil
	}
	tree, err := store.EditTree(r.Files(), edits)
	stages := maps.Clone(r.Stages)
	for _, edit := range edits {
		delete(stages, edit.Path)
	}
	if len(stages) == 0 {
		return Result{Tree: tree, ByGit: r.ByGit}, err
	}
	return Result{Conflicts: slices.Sorted(maps.Keys(stages)), Unsettled: Unsettled{Marked: tree, Stages: stages}, ByGit: r.ByGit}, err
}

// Merger merges within one push.
type Merger struct {
	Store      *odb.Store
	Quarantine *quarantine.Quarantine
	// WithoutGit makes a merge that needs git fail.
	WithoutGit bool
	// Generated reports whether a file is made anew after the merge. Such a
	// file never conflicts, and its merged content is arbitrary.
	Generated func(path string) bool
}

// Merge merges commits that have the given merge bases, of which there is at
// least one.
func (m Merger) Merge(ctx context.Context, ours, theirs *odb.Node, bases []*odb.Node) (Result, error) {
	if len(bases) == 1 {
		// Even the same change on both sides needs git: two deletions may be
		// renames to different names.
		giveUp := func(string, odb.Entry, odb.Entry) (odb.Entry, error) { return odb.Entry{}, errNeedsGit }
		tree, err := combiner{Merger: m, bothChanged: giveUp}.folder("", bases[0].Tree, ours.Tree, theirs.Tree)
		if !errors.Is(err, errNeedsGit) {
			return Result{Tree: tree}, err
		}
	}
	if m.WithoutGit {
		return Result{}, errNeedsGit
	}
	return m.withGit(ctx, ours.ID, theirs.ID)
}

var errNeedsGit = errors.New("only git can merge these commits")

// Union merges commits with no common history. Where both have a file, theirs
// wins if ours is a placeholder.
func (m Merger) Union(ours, theirs *odb.Node, placeholder func(path string, id odb.ID) bool) (result Result, err error) {
	choose := func(path string, our, their odb.Entry) (odb.Entry, error) {
		if our != their && !placeholder(path, our.Hash) {
			result.Conflicts = append(result.Conflicts, path)
		}
		return their, nil
	}
	result.Tree, err = combiner{Merger: m, bothChanged: choose}.folder("", plumbing.ZeroHash, ours.Tree, theirs.Tree)
	return result, err
}

// combiner merges trees entry by entry, reading only folders that both sides changed.
type combiner struct {
	Merger
	// bothChanged decides a file that both sides changed, or a name that would
	// be a file and a folder.
	bothChanged func(path string, ours, theirs odb.Entry) (odb.Entry, error)
}

// folder makes their changes to ours, so it takes no longer for a writer who is far behind.
func (c combiner) folder(prefix string, base, ours, theirs odb.ID) (odb.ID, error) {
	listing, err := c.Store.Listing(ours)
	if err != nil {
		return odb.ID{}, err
	}
	var removed, added []odb.Entry
	err = c.Store.Align([]odb.ID{base, theirs}, func(name string, sides []odb.Entry) error {
		our := listing.Lookup(name, cmp.Or(sides[0].Mode, sides[1].Mode))
		entry, err := c.entry(prefix+name, sides[0], our, sides[1])
		if entry.Mode != filemode.Empty {
			added = append(added, odb.Entry{Name: name, Mode: entry.Mode, Hash: entry.Hash})
		}
		removed = append(removed, our)
		return err
	})
	if err != nil {
		return odb.ID{}, err
	}
	merged := listing.With(removed, added)
	var displaced []odb.Entry
	for _, entry := range added {
		if other := merged.Namesake(entry); other != (odb.Entry{}) {
			if _, err := c.bothChanged(prefix+entry.Name, other, entry); err != nil {
				return odb.ID{}, err
			}
			displaced = append(displaced, other)
		}
	}
	if len(displaced) > 0 {
		merged = merged.With(displaced, nil)
	}
	return c.Store.PutListing(merged), nil
}

func (c combiner) entry(path string, base, ours, theirs odb.Entry) (odb.Entry, error) {
	switch {
	case base == ours:
		return theirs, nil
	case base == theirs:
		return ours, nil
	case slices.Contains([]filemode.FileMode{base.Mode, ours.Mode, theirs.Mode}, filemode.Dir):
		id, err := c.folder(path+"/", base.Hash, ours.Hash, theirs.Hash)
		if err != nil || id == odb.EmptyTree {
			return odb.Entry{}, err
		}
		return odb.Entry{Mode: filemode.Dir, Hash: id}, nil
	case c.Generated(path):
		return ours, nil
	}
	return c.bothChanged(path, ours, theirs)
}
