package purge

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// maxPlaces bounds how often one tree is listed, since small trees can name
// each other a huge number of times.
const maxPlaces = 16

// holds reports whether a tree has any of the contents, at any depth.
func (r *Rewrite) holds(tree odb.ID) (holds bool, _ error) {
	if holds, known := r.search.holding[tree]; known {
		return holds, nil
	}
	entries, err := r.store.Tree(tree)
	for i := 0; i < len(entries) && !holds && err == nil; i++ {
		if c := r.search.byBlob[entries[i].Hash]; entries[i].Mode == filemode.Dir {
			holds, err = r.holds(entries[i].Hash)
		} else {
			holds = c != nil && !c.blank
		}
	}
	r.search.holding[tree] = holds
	return holds, err
}

// findCopies notes where else than at the request's paths the contents are.
func (r *Rewrite) findCopies(at place) error {
	seen := r.search.places[at.tree]
	if holds, err := r.holds(at.tree); !holds || len(seen) == maxPlaces || slices.Contains(seen, at.folder) {
		return err
	}
	r.search.places[at.tree] = append(seen, at.folder)
	entries, err := r.store.Tree(at.tree)
	for _, entry := range entries {
		switch c, path := r.search.byBlob[entry.Hash], at.folder+entry.Name; {
		case err != nil:
			return err
		case r.isPurged(path):
		case entry.Mode == filemode.Dir:
			err = r.findCopies(place{entry.Hash, path + "/"})
		case c != nil && !c.blank:
			c.copies[path] = true
		}
	}
	return err
}
