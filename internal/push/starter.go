package push

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// starterFolder holds the files that a shelf is born with.
const starterFolder = "starter"

//go:embed all:starter
var starterFiles embed.FS

// starterTree makes the starter files in store.
func starterTree(store *odb.Store) (odb.ID, error) {
	var edits []odb.Edit
	err := fs.WalkDir(starterFiles, starterFolder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := starterFiles.ReadFile(name)
		edits = append(edits, odb.Edit{
			Path: strings.TrimPrefix(name, starterFolder+"/"), Mode: filemode.Regular, ID: store.Put(plumbing.BlobObject, content),
		})
		return err
	})
	if err != nil {
		return odb.ID{}, err
	}
	return store.EditTree(plumbing.ZeroHash, edits)
}

// isUntouchedStarter reports whether the file is a starter file that nobody has changed.
func isUntouchedStarter(name string, id odb.ID) bool {
	content, err := starterFiles.ReadFile(path.Join(starterFolder, name))
	return err == nil && plumbing.ComputeHash(plumbing.BlobObject, content) == id
}
