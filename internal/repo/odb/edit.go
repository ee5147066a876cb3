package odb

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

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
