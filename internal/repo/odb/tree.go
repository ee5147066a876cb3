package odb

import (
	"cmp"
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
// To find or compare a few of them, use its Listing.
func (s *Store) Tree(id ID) ([]Entry, error) {
	listing, err := s.Listing(id)
	entries, _ := parseTree(string(listing.data)) // a listing is well formed
	return entries, err
}

// parseTree slices one string, where go-git's decoder would allocate for each entry.
func parseTree(rest string) ([]Entry, bool) {
	entries := make([]Entry, 0, len(rest)/34+1)
	for ; rest != ""; rest = rest[idSize:] {
		var entry Entry
		var ok bool
		if entry.Mode, rest, ok = cutMode(rest); !ok {
			return nil, false
		}
		entry.Name, rest, _ = strings.Cut(rest, "\x00")
		if len(rest) < idSize {
			return nil, false
		}
		copy(entry.Hash[:], rest)
		entries = append(entries, entry)
	}
	return slices.Clip(entries), true
}

func cutMode(text string) (_ filemode.FileMode, rest string, ok bool) {
	if rest, ok := strings.CutPrefix(text, regularMode); ok {
		return filemode.Regular, rest, true
	}
	digits, rest, _ := strings.Cut(text, " ")
	mode, err := strconv.ParseUint(digits, 8, 32)
	return canonicalMode(filemode.FileMode(mode)), rest, err == nil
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
	return s.Put(plumbing.TreeObject, encodeTree(entries))
}

func encodeTree(entries []Entry) []byte {
	size := 0
	for _, entry := range entries {
		size += len(regularMode) + len(entry.Name) + 1 + idSize
	}
	data := make([]byte, 0, size)
	for _, entry := range entries {
		data = appendEntry(data, entry)
	}
	return data
}

func appendEntry(to []byte, entry Entry) []byte {
	to = append(strconv.AppendUint(to, uint64(entry.Mode), 8), ' ')
	return append(append(append(to, entry.Name...), 0), entry.Hash[:]...)
}

// Find returns the entry at path under root, or the zero Entry. The empty path
// is root itself.
func (s *Store) Find(root ID, path string) (Entry, error) {
	found := Entry{Mode: filemode.Dir, Hash: root}
	if path == "" {
		return found, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		listing, err := s.Listing(Subtree(found))
		if err != nil {
			return Entry{}, err
		}
		found = cmp.Or(listing.Lookup(name, filemode.Regular), listing.Lookup(name, filemode.Dir))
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

// Edit sets the file at Path, or removes it when Mode is zero.
type Edit struct {
	Path string
	Mode filemode.FileMode
	ID   ID
}

// ClashError means that an edit needs a path to be both a file and a folder.
type ClashError struct{ Path string }

func (e *ClashError) Error() string {
	return fmt.Sprintf("%q would be both a file and a folder", e.Path)
}

// EditTree makes the tree that results from edits, whose paths are distinct.
// A folder that ends up empty goes.
func (s *Store) EditTree(root ID, edits []Edit) (ID, error) {
	if len(edits) == 0 {
		return root, nil
	}
	return s.editFolder(root, "", edits)
}

func (s *Store) editFolder(tree ID, prefix string, edits []Edit) (ID, error) {
	files, folders := map[string]Edit{}, map[string][]Edit{}
	for _, edit := range edits {
		if name, _, deeper := strings.Cut(edit.Path[len(prefix):], "/"); deeper {
			folders[name] = append(folders[name], edit)
		} else {
			files[name] = edit
		}
	}
	old, err := s.Listing(tree)
	if err != nil {
		return ID{}, err
	}
	var removed, added []Entry
	for name, edit := range files {
		removed = append(removed, Entry{Name: name, Mode: filemode.Regular})
		if edit.Mode != filemode.Empty {
			added = append(added, Entry{Name: name, Mode: edit.Mode, Hash: edit.ID})
		}
	}
	for name, within := range folders {
		id, err := s.editFolder(old.Lookup(name, filemode.Dir).Hash, prefix+name+"/", within)
		if err != nil {
			return ID{}, err
		}
		removed = append(removed, Entry{Name: name, Mode: filemode.Dir})
		if id != EmptyTree {
			added = append(added, Entry{Name: name, Mode: filemode.Dir, Hash: id})
		}
	}
	edited := old.With(removed, added)
	for _, entry := range added {
		if edited.Namesake(entry) != (Entry{}) {
			return ID{}, &ClashError{Path: prefix + entry.Name}
		}
	}
	return s.PutListing(edited), nil
}
