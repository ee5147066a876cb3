package purge

import (
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// strip returns the tree without the request's paths and the erased blobs. A
// folder that this leaves empty goes.
func (r *Rewrite) strip(at place) (odb.ID, error) {
	key := at
	if !r.leadsToPath(at.folder) {
		if holds, err := r.holds(at.tree); !holds {
			return at.tree, err
		}
		key.folder = "/" // it comes out the same wherever it is
	}
	if id, known := r.stripped[key]; known {
		return id, nil
	}
	entries, err := r.store.Tree(at.tree)
	if err != nil {
		return odb.ID{}, err
	}
	kept, changed := make([]odb.Entry, 0, len(entries)), false
	for _, entry := range entries {
		id, err := r.stripEntry(at.folder+entry.Name, entry)
		if err != nil {
			return odb.ID{}, err
		}
		changed = changed || id != entry.Hash
		entry.Hash = id
		if !id.IsZero() {
			kept = append(kept, entry)
		}
	}
	id := at.tree
	if changed {
		id = r.keep(r.store.PutTree(kept))
	}
	r.stripped[key] = id
	return id, nil
}

// stripEntry returns the zero id for an entry that goes.
func (r *Rewrite) stripEntry(path string, entry odb.Entry) (odb.ID, error) {
	switch {
	case r.isPurged(path) || r.erased[entry.Hash] && entry.Mode != filemode.Submodule:
		return odb.ID{}, nil
	case entry.Mode != filemode.Dir:
		return entry.Hash, nil
	}
	id, err := r.strip(place{entry.Hash, path + "/"})
	if id == odb.EmptyTree && id != entry.Hash {
		return odb.ID{}, err
	}
	return id, err
}
