// Package starter holds the files that a shelf is born with.
package starter

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
)

const root = "files"

//go:embed all:files
var files embed.FS

// Tree makes the starter files in store.
func Tree(store *odb.Store) (odb.ID, error) {
	var edits []odb.Edit
	err := fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(name)
		edits = append(edits, odb.Edit{
			Path: strings.TrimPrefix(name, root+"/"), Mode: filemode.Regular, ID: store.Put(plumbing.BlobObject, content),
		})
		return err
	})
	if err != nil {
		return odb.ID{}, err
	}
	return store.EditTree(plumbing.ZeroHash, edits)
}

// IsUntouched reports whether the file is a starter file that nobody has changed.
func IsUntouched(name string, id odb.ID) bool {
	content, err := files.ReadFile(path.Join(root, name))
	return err == nil && plumbing.ComputeHash(plumbing.BlobObject, content) == id
}
