package odb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Entry is one name in a tree. The zero Entry stands for an absent one.
type Entry = object.TreeEntry

// EmptyTree is known to git whether or not a repository holds it.
var EmptyTree = plumbing.ComputeHash(plumbing.TreeObject, nil)

// Tree returns a tree's entries in git's order. The zero id is an empty tree.
//
// Every push reads trees of thousands of entries, so this slices one string
// where go-git's decoder would allocate for each entry.
func (s *Store) Tree(id ID) ([]Entry, error) {
	if id.IsZero() || id == EmptyTree {
		return nil, nil
	}
	data, err := s.read(id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(data)/40)
	for rest := string(data); rest != ""; rest = rest[idSize:] {
		var modeText, name string
		modeText, rest, _ = strings.Cut(rest, " ")
		name, rest, _ = strings.Cut(rest, "\x00")
		mode, err := strconv.ParseUint(modeText, 8, 32)
		if err != nil || len(rest) < idSize {
			return nil, fmt.Errorf("%w: tree %s is malformed", ErrCorrupt, id)
		}
		entry := Entry{Name: name, Mode: canonicalMode(filemode.FileMode(mode))}
		copy(entry.Hash[:], rest)
		entries = append(entries, entry)
	}
	return entries, nil
}

// canonicalMode reads a mode as git does, which lets odd ones through fsck.
func canonicalMode(mode filemode.FileMode) filemode.FileMode {
	switch kind := mode & 0o170000; {
	case kind == filemode.Dir, kind == filemode.Symlink:
		return kind
	case kind != 0o100000:
		return filemode.Submodule
	case mode&0o100 != 0:
		return filemode.Executable
	}
	return filemode.Regular
}

// PutTree sorts entries and makes a tree of them.
func (s *Store) PutTree(entries []Entry) ID {
	slices.SortFunc(entries, compareEntries)
	data := make([]byte, 0, len(entries)*48)
	for _, entry := range entries {
		data = append(strconv.AppendUint(data, uint64(entry.Mode), 8), ' ')
		data = append(append(data, entry.Name...), 0)
		data = append(data, entry.Hash[:]...)
	}
	return s.Put(plumbing.TreeObject, data)
}

// compareEntries is git's order, in which a folder's name ends with a slash.
func compareEntries(a, b Entry) int {
	shared := min(len(a.Name), len(b.Name))
	if order := strings.Compare(a.Name[:shared], b.Name[:shared]); order != 0 {
		return order
	}
	return sortByte(a, shared) - sortByte(b, shared)
}

func sortByte(e Entry, at int) int {
	switch {
	case at < len(e.Name):
		return int(e.Name[at])
	case e.Mode == filemode.Dir:
		return '/'
	}
	return 0
}

// Find returns the entry at path under root, or the zero Entry. The empty path
// is root itself.
func (s *Store) Find(root ID, path string) (Entry, error) {
	found := Entry{Mode: filemode.Dir, Hash: root}
	if path == "" {
		return found, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		entries, err := s.Tree(Subtree(found))
		if err != nil {
			return Entry{}, err
		}
		at := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
		if at < 0 {
			return Entry{}, nil
		}
		found = entries[at]
	}
	return found, nil
}

// IsRegular reports whether the entry is an ordinary file, executable or not.
func IsRegular(e Entry) bool { return e.Mode == filemode.Regular || e.Mode == filemode.Executable }

// Subtree returns the entry's id if it is a folder, and otherwise the zero id.
func Subtree(e Entry) ID {
	if e.Mode == filemode.Dir {
		return e.Hash
	}
	return plumbing.ZeroHash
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
		var first Entry
		for _, rest := range rests {
			if len(rest) > 0 && (first.Name == "" || compareEntries(rest[0], first) < 0) {
				first = rest[0]
			}
		}
		if first.Name == "" {
			return nil
		}
		agreed := true
		for i, rest := range rests {
			row[i] = Entry{}
			if len(rest) > 0 && compareEntries(rest[0], first) == 0 {
				row[i], rests[i] = rest[0], rest[1:]
			}
			agreed = agreed && row[i] == first
		}
		if agreed {
			same(first)
		} else if err := visit(first.Name, row); err != nil {
			return err
		}
	}
}

// Lookup searches entries for a folder of that name if like is filemode.Dir,
// and otherwise for anything else. It returns the zero Entry if there is none.
func Lookup(entries []Entry, name string, like filemode.FileMode) Entry {
	if at, ok := slices.BinarySearchFunc(entries, Entry{Name: name, Mode: like}, compareEntries); ok {
		return entries[at]
	}
	return Entry{}
}
