// Package merge combines two commits' trees. When the sides changed different
// files it works in process; everything else is left to git merge-tree.
package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/gitserver/internal/quarantine"
	"github.com/gitshelf/gitshelf/internal/git"
)

// Result is a merged tree, or the paths that stand in its way.
type Result struct {
	Tree      odb.ID
	Conflicts []string
	// ByGit says that a process was needed.
	ByGit bool
}

// Merger merges within one push.
type Merger struct {
	Store      *odb.Store
	Quarantine *quarantine.Quarantine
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
	return m.withGit(ctx, ours.ID, theirs.ID)
}

var errNeedsGit = errors.New("both sides changed one path")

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

func (m Merger) withGit(ctx context.Context, ours, theirs odb.ID) (Result, error) {
	if _, err := m.Quarantine.Save(m.Store, ours, theirs); err != nil {
		return Result{}, err
	}
	output, err := m.Quarantine.Git(ctx, nil,
		"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours.String(), theirs.String())
	if exit, ok := errors.AsType[*git.ExitError](err); err != nil && (!ok || exit.Status != 1) {
		return Result{}, err
	}
	fields := strings.Split(strings.TrimRight(string(output), "\x00"), "\x00")
	if !plumbing.IsHash(fields[0]) || err != nil && len(fields) == 1 {
		return Result{}, fmt.Errorf("git merge-tree gave no tree or no paths: %w", err)
	}
	result := Result{Tree: plumbing.NewHash(fields[0]), ByGit: true}
	for _, path := range fields[1:] {
		// git moves a file that is in a folder's way to PATH~COMMIT.
		path = strings.TrimSuffix(strings.TrimSuffix(path, "~"+ours.String()), "~"+theirs.String())
		if !m.Generated(path) {
			result.Conflicts = append(result.Conflicts, path)
		}
	}
	if len(result.Conflicts) > 0 {
		slices.Sort(result.Conflicts)
		return Result{Conflicts: slices.Compact(result.Conflicts), ByGit: true}, nil
	}
	return result, m.Quarantine.Adopt(m.Store, result.Tree)
}
