package purge

import (
	"cmp"
	"errors"
	"maps"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// shelf keeps manifests from quoting what is purged. A landing's are made
// anew. Any other commit carries those of some landing, which may quote a file
// that the commit itself no longer has.
type shelf struct {
	builder *manifest.Builder
	// trees has the new tree of each commit that is done.
	trees map[odb.ID]odb.ID
	// quotes are the rows that landings lost.
	quotes map[string]bool
	// replaced are the manifests that held such rows.
	replaced map[odb.ID]bool
	within   map[odb.ID]manifests
}

// manifests are blobs by their paths.
type manifests map[string]odb.ID

func newShelf(builder *manifest.Builder) *shelf {
	return &shelf{builder: builder, trees: map[odb.ID]odb.ID{}, quotes: map[string]bool{}, replaced: map[odb.ID]bool{}, within: map[odb.ID]manifests{}}
}

func (r *Rewrite) eachLine(id odb.ID, visit func(string)) error {
	text, err := odb.Documents{Store: r.store}.Blob(id)
	for line := range strings.Lines(string(text)) {
		visit(line)
	}
	return err
}

// maxManifests is far above what a landing has, and bounds trees that name each other.
const maxManifests = 100_000

func (r *Rewrite) manifestsIn(tree odb.ID) (found manifests, _ error) {
	if found, known := r.shelf.within[tree]; known {
		return found, nil
	}
	entries, err := r.store.Tree(tree)
	for _, entry := range entries {
		var below manifests
		prefix := ""
		switch {
		case err != nil:
			return nil, err
		case entry.Mode == filemode.Dir:
			below, err = r.manifestsIn(entry.Hash)
			prefix = entry.Name + "/"
		case entry.Name == manifest.Name && odb.IsRegular(entry):
			below = manifests{entry.Name: entry.Hash}
		}
		if found == nil && len(below) > 0 {
			found = manifests{}
		}
		for path, id := range below {
			if len(found) < maxManifests {
				found[prefix+path] = id
			}
		}
	}
	r.shelf.within[tree] = found
	return found, err
}

// shelfTree returns the new tree of a commit whose parents are done.
func (r *Rewrite) shelfTree(commit *odb.Node) (odb.ID, error) {
	if tree, isLanding := r.shelf.trees[commit.ID]; isLanding {
		return tree, nil
	}
	tree, err := r.strip(place{tree: commit.Tree})
	if err != nil {
		return tree, err
	}
	inherited, err := r.inheritedManifests(commit)
	if err != nil {
		return tree, err
	}
	edited, err := r.setManifests(tree, inherited)
	if _, clash := errors.AsType[*odb.ClashError](err); clash {
		edited, err = r.setManifests(tree, nil)
	}
	r.shelf.trees[commit.ID] = r.keep(edited)
	return edited, err
}

// inheritedManifests returns the new ones of a parent that had the same as the
// commit, so that it does not come to edit them. Without such a parent it is nil.
func (r *Rewrite) inheritedManifests(commit *odb.Node) (manifests, error) {
	own, err := r.manifestsIn(commit.Tree)
	for _, parent := range commit.Parents {
		theirs, parentErr := r.manifestsIn(parent.Tree)
		if err = cmp.Or(err, parentErr); err == nil && maps.Equal(own, theirs) {
			return r.manifestsIn(r.shelf.trees[parent.ID])
		}
	}
	return nil, err
}

// setManifests gives the tree those manifests, or with nil its own without the quotes.
func (r *Rewrite) setManifests(tree odb.ID, wanted manifests) (odb.ID, error) {
	own, err := r.manifestsIn(tree)
	if err == nil && wanted == nil {
		wanted, err = r.withoutQuotes(own)
	}
	if err != nil {
		return tree, err
	}
	var edits []odb.Edit
	for path := range own {
		if wanted[path].IsZero() {
			edits = append(edits, odb.Edit{Path: path})
		}
	}
	for path, id := range wanted {
		if own[path] != id {
			edits = append(edits, odb.Edit{Path: path, Mode: filemode.Regular, ID: id})
		}
	}
	return r.store.EditTree(tree, edits)
}

func (r *Rewrite) withoutQuotes(own manifests) (manifests, error) {
	clean := maps.Clone(own)
	for path, id := range own {
		var text []byte
		quoted := false
		err := r.eachLine(id, func(line string) {
			if r.shelf.quotes[strings.TrimSpace(line)] {
				quoted = true
			} else {
				text = append(text, line...)
			}
		})
		if err != nil {
			return nil, err
		}
		if quoted {
			clean[path], r.shelf.replaced[id] = r.store.Put(plumbing.BlobObject, text), true
		}
	}
	return clean, nil
}
