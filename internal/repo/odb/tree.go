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

const (
	// keptEntries bounds the small parsed trees that a store keeps, to about 5 MB.
	keptEntries = 64_000
	// largestKept bounds the one large tree that it keeps beside them.
	largestKept = 100_000
)

// parsedTrees spare each rule of a push from parsing the same few trees again.
type parsedTrees struct {
	byID    map[ID][]Entry
	entries int
	// large is the last large tree. Without it, looking up each file of a large
	// folder would parse that folder once for each.
	large ID
}

func (p *parsedTrees) keep(id ID, entries []Entry) {
	switch {
	case len(entries) > largestKept:
		return
	case len(entries) > keptEntries/2:
		delete(p.byID, p.large)
		p.large = id
	default:
		p.entries += len(entries) + 1
	}
	if p.entries > keptEntries {
		*p = parsedTrees{entries: len(entries)}
	}
	if p.byID == nil {
		p.byID = map[ID][]Entry{}
	}
	p.byID[id] = entries
}

// Tree returns a tree's entries in git's order, which the caller must not
// change. The zero id is an empty tree.
func (s *Store) Tree(id ID) ([]Entry, error) {
	if entries, ok := s.parsed.byID[id]; ok || id.IsZero() || id == EmptyTree {
		return entries, nil
	}
	data, err := s.read(id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	entries, ok := parseTree(string(data))
	if !ok {
		return nil, fmt.Errorf("%w: tree %s is malformed", ErrCorrupt, id)
	}
	s.parsed.keep(id, entries)
	return entries, nil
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

const regularMode = "100644 "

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
		if entry.Mode == filemode.Regular {
			data = append(data, regularMode...)
		} else {
			data = append(strconv.AppendUint(data, uint64(entry.Mode), 8), ' ')
		}
		data = append(append(append(data, entry.Name...), 0), entry.Hash[:]...)
	}
	return data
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
		found = cmp.Or(Lookup(entries, name, filemode.Regular), Lookup(entries, name, filemode.Dir))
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

// Lookup searches entries for a folder of that name if like is filemode.Dir,
// and otherwise for anything else. It returns the zero Entry if there is none.
func Lookup(entries []Entry, name string, like filemode.FileMode) Entry {
	if at, ok := slices.BinarySearchFunc(entries, Entry{Name: name, Mode: like}, compareEntries); ok {
		return entries[at]
	}
	return Entry{}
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
	old, err := s.Tree(tree)
	if err != nil {
		return ID{}, err
	}
	entries := make([]Entry, 0, len(old)+len(files)+len(folders))
	subtrees := map[string]ID{}
	// taken holds the edited names that the result has so far.
	taken := map[string]bool{}
	for _, entry := range old {
		_, fileEdited := files[entry.Name]
		_, folderEdited := folders[entry.Name]
		switch isFolder := entry.Mode == filemode.Dir; {
		case isFolder && folderEdited:
			subtrees[entry.Name] = entry.Hash
		case isFolder || !fileEdited:
			entries = append(entries, entry)
			if fileEdited || folderEdited {
				taken[entry.Name] = true
			}
		}
	}
	var added []Entry
	for name, edit := range files {
		if edit.Mode != filemode.Empty {
			added = append(added, Entry{Name: name, Mode: edit.Mode, Hash: edit.ID})
		}
	}
	for name, within := range folders {
		id, err := s.editFolder(subtrees[name], prefix+name+"/", within)
		if err != nil {
			return ID{}, err
		}
		if id != EmptyTree {
			added = append(added, Entry{Name: name, Mode: filemode.Dir, Hash: id})
		}
	}
	for _, entry := range added {
		if taken[entry.Name] {
			return ID{}, &ClashError{Path: prefix + entry.Name}
		}
		taken[entry.Name] = true
	}
	return s.PutTree(append(entries, added...)), nil
}
