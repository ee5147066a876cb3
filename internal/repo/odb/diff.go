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

// Align calls visit for each name on which the trees do not all agree, in git's
// order, with that name's entry in each tree. A file and a folder of one name
// are separate visits. The slice is reused between visits.
func (s *Store) Align(trees []ID, visit func(name string, entries []Entry) error) error {
	return s.AlignAll(trees, func(Entry) {}, visit)
}

// AlignAll is Align that also passes each entry on which the trees agree to same.
func (s *Store) AlignAll(trees []ID, same func(Entry), visit func(name string, entries []Entry) error) (err error) {
	rests := make([][]Entry, len(trees))
	for i, id := range trees {
		if rests[i], err = s.Tree(id); err != nil {
			return err
		}
	}
	row := make([]Entry, len(trees))
	for {
		shared := sharedStart(rests)
		for _, entry := range rests[0][:shared] {
			same(entry)
		}
		for i := range rests {
			rests[i] = rests[i][shared:]
		}
		var first Entry
		for _, rest := range rests {
			if len(rest) > 0 && (first.Name == "" || compareEntries(rest[0], first) < 0) {
				first = rest[0]
			}
		}
		if first.Name == "" {
			return nil
		}
		for i, rest := range rests {
			row[i] = Entry{}
			if len(rest) > 0 && compareEntries(rest[0], first) == 0 {
				row[i], rests[i] = rest[0], rest[1:]
			}
		}
		if err := visit(first.Name, row); err != nil {
			return err
		}
	}
}

// sharedStart counts the entries with which all the lists start.
func sharedStart(lists [][]Entry) int {
	for at := range lists[0] {
		for _, list := range lists[1:] {
			if at == len(list) || list[at] != lists[0][at] {
				return at
			}
		}
	}
	return len(lists[0])
}
