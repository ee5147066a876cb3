// Package merge combines two commits' trees. When the sides changed different
// files it works in process; everything else is left to git merge-tree.
package merge

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"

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
