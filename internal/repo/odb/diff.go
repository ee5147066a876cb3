package odb

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Change is a path whose entry differs between two trees.
type Change struct {
	Path     string
	Old, New Entry
}

// IsFolder reports whether the change is that of a folder.
func (c Change) IsFolder() bool { return c.Old.Mode == filemode.Dir || c.New.Mode == filemode.Dir }

// Added reports whether the path is new.
func (c Change) Added() bool { return c.Old.Mode == filemode.Empty }

// Deleted reports whether the path is gone.
func (c Change) Deleted() bool { return c.New.Mode == filemode.Empty }

// ErrStop ends a walk early when its visitor returns it. The walk returns it too.
var ErrStop = errors.New("stop the walk")

// Diff visits each file and folder that differs, a folder before its content.
// It reads only the folders that differ.
func (s *Store) Diff(from, to ID, visit func(Change) error) error {
	return s.diff("", from, to, visit)
}

func (s *Store) diff(prefix string, from, to ID, visit func(Change) error) error {
	return s.Align([]ID{from, to}, func(name string, entries []Entry) error {
		change := Change{Path: prefix + name, Old: entries[0], New: entries[1]}
		if err := visit(change); err != nil || !change.IsFolder() {
			return err
		}
		return s.diff(change.Path+"/", change.Old.Hash, change.New.Hash, visit)
	})
}

// Introduced visits each file and folder in which the commit differs from every
// one of its parents: what it brought, not what it merged. Old is the first
// parent's entry.
func (s *Store) Introduced(commit *Node, visit func(Change) error) error {
	trees := []ID{commit.Tree}
	for _, parent := range commit.Parents {
		trees = append(trees, parent.Tree)
	}
	if len(commit.Parents) == 0 {
		trees = append(trees, ID{})
	}
	return s.introduced("", trees, visit)
}

func (s *Store) introduced(prefix string, trees []ID, visit func(Change) error) error {
	return s.Align(trees, func(name string, entries []Entry) error {
		if slices.Contains(entries[1:], entries[0]) {
			return nil
		}
		change := Change{Path: prefix + name, Old: entries[1], New: entries[0]}
		if err := visit(change); err != nil || !change.IsFolder() {
			return err
		}
		subtrees := make([]ID, len(entries))
		for i, entry := range entries {
			subtrees[i] = entry.Hash
		}
		return s.introduced(change.Path+"/", subtrees, visit)
	})
}
