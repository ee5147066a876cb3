package manifest

import (
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/base/document"
)

type description = document.Description

type blobKey struct {
	id   plumbing.Hash
	kind document.Kind
}

func (u *update) describeEntry(path string, entry object.TreeEntry) (description, error) {
	if entry.Mode == filemode.Submodule {
		return description{Title: document.Title(entry.Name), Summary: "Git submodule."}, nil
	}
	key := blobKey{id: entry.Hash, kind: document.KindOf(entry)}
	desc, ok := u.builder.descriptions.Get(key)
	if !ok {
		content, err := u.readBlob(path, entry.Hash)
		if err != nil {
			return description{}, err
		}
		desc = document.Describe(key.kind, content)
		u.builder.descriptions.Add(key, desc)
	}
	if desc.Title == "" {
		desc.Title = document.Title(entry.Name)
	}
	return desc, nil
}
