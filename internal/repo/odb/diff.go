package odb

import (
	"cmp"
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
	if slices.Contains(trees[1:], trees[0]) {
		return nil
	}
	// The other parents may be far behind, so they are only asked about what differs from the first.
	others, err := s.listAll(trees[2:])
	if err != nil {
		return err
	}
	return s.Align([]ID{trees[1], trees[0]}, func(name string, entries []Entry) error {
		change := Change{Path: prefix + name, Old: entries[0], New: entries[1]}
		subtrees := []ID{change.New.Hash, change.Old.Hash}
		for _, listing := range others {
			other := listing.Lookup(name, cmp.Or(change.New.Mode, change.Old.Mode))
			if other == change.New {
				return nil
			}
			subtrees = append(subtrees, other.Hash)
		}
		if err := visit(change); err != nil || !change.IsFolder() {
			return err
		}
		return s.introduced(change.Path+"/", subtrees, visit)
	})
}

// Align calls visit for each name on which the trees do not all agree, in git's
// order, with that name's entry in each tree. A file and a folder of one name
// are separate visits. The slice is reused between visits.
func (s *Store) Align(trees []ID, visit func(name string, entries []Entry) error) error {
	listings, err := s.listAll(trees)
	if err != nil {
		return err
	}
	if len(trees) != 2 || len(listings[0].data) < wideBytes {
		return align(listings, visit)
	}
	pair := [2]ID(trees)
	differences, known := s.differences[pair]
	if !known {
		tooMany := align(slices.Clone(listings), func(_ string, entries []Entry) error {
			if differences = append(differences, [2]Entry(entries)); len(differences) > maxKeptDifferences {
				return ErrStop
			}
			return nil
		})
		if tooMany != nil {
			return align(listings, visit)
		}
		if len(s.differences) == maxKeptPairs {
			clear(s.differences)
		}
		s.differences[pair] = differences
	}
	for _, entries := range differences {
		if err := visit(cmp.Or(entries[0].Name, entries[1].Name), entries[:]); err != nil {
			return err
		}
	}
	return nil
}

// These bound what a store remembers of wide trees, since each rule of a push compares the same few pairs.
const maxKeptPairs, maxKeptDifferences = 32, 16

func (s *Store) listAll(trees []ID) (listings []Listing, err error) {
	listings = make([]Listing, len(trees))
	for i, id := range trees {
		if listings[i], err = s.Listing(id); err != nil {
			return nil, err
		}
	}
	return listings, nil
}
