package purge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/purged"
	"github.com/gitshelf/gitshelf/manifest"
)

// search is what has been found of the request.
type search struct {
	// contents are by SHA-256.
	contents map[string]*content
	byBlob   map[odb.ID]*content
	// matched has the request's paths that some commit has.
	matched map[string]bool
	// walked has the trees whose versions were taken, and holding whether a tree has any of byBlob.
	walked  map[place]bool
	holding map[odb.ID]bool
	places  map[odb.ID][]string
}

// place is a tree at a folder, which is "" or ends with a slash.
type place struct {
	tree   odb.ID
	folder string
}

func newSearch() search {
	return search{
		contents: map[string]*content{}, byBlob: map[odb.ID]*content{}, matched: map[string]bool{},
		walked: map[place]bool{}, holding: map[odb.ID]bool{}, places: map[odb.ID][]string{},
	}
}

func (s *search) add(c content) *content {
	if s.contents[c.OID] == nil {
		c.paths, c.copies = map[string]bool{}, map[string]bool{}
		s.contents[c.OID] = &c
	}
	known := s.contents[c.OID]
	// A pointer to a missing object does not tell.
	known.raw = cmp.Or(known.raw, c.raw)
	return known
}

func (c *content) goes(copies gitshelf.PurgeCopies) bool {
	return !c.blank && (c.named || len(c.copies) == 0 || copies == gitshelf.PurgeCopiesErase)
}

func (s *search) going(copies gitshelf.PurgeCopies) (going []*content) {
	for _, oid := range slices.Sorted(maps.Keys(s.contents)) {
		if c := s.contents[oid]; c.goes(copies) {
			going = append(going, c)
		}
	}
	return going
}

// findErased looks through more commits, and returns all the blobs that go.
func (r *Rewrite) findErased(ctx context.Context, commits []*odb.Node) (map[odb.ID]bool, error) {
	s, known := &r.search, len(r.search.byBlob)
	if err := r.findContents(ctx, commits); err != nil {
		return nil, err
	}
	for _, c := range s.contents {
		for _, id := range r.blobsOf(c) {
			s.byBlob[id] = c
		}
	}
	if r.erased != nil && len(s.byBlob) != known {
		return nil, ErrOutdated
	}
	for _, commit := range commits {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := r.findCopies(place{tree: commit.Tree}); err != nil {
			return nil, err
		}
	}
	erased := map[odb.ID]bool{}
	for id, c := range s.byBlob {
		if c.goes(r.Request.Copies) {
			erased[id] = true
		}
	}
	return erased, nil
}

func (r *Rewrite) findContents(ctx context.Context, commits []*odb.Node) error {
	for _, commit := range commits {
		if err := r.findVersions(ctx, place{tree: commit.Tree}); err != nil {
			return err
		}
	}
	if r.erased != nil {
		return nil
	}
	for _, path := range r.Request.Paths {
		if !r.search.matched[path] {
			return refusal.New(gitshelf.ErrNotFound, "no commit of %s has %.300q", r.Project.Name, path).Paths(path).
				Fix("unless a purge has erased it already, write it as git log --all --name-only shows it")
		}
	}
	for _, name := range r.Request.Blobs {
		c, err := r.contentNamed(ctx, name)
		if err != nil {
			return err
		}
		r.search.add(c).named = true
	}
	return nil
}

// leadsToPath reports whether one of the request's paths lies in the folder.
func (r *Rewrite) leadsToPath(folder string) bool {
	return slices.ContainsFunc(r.Request.Paths, func(path string) bool { return strings.HasPrefix(path, folder) })
}

func (r *Rewrite) isPurged(path string) bool { return purged.Covering(r.Request.Paths, path) != "" }

// findVersions takes in the files at and under the request's paths.
func (r *Rewrite) findVersions(ctx context.Context, at place) error {
	s, key := &r.search, at
	if !r.leadsToPath(at.folder) {
		if !r.isPurged(at.folder) {
			return nil
		}
		key.folder = "/" // all of it goes, wherever it is
	}
	if s.walked[key] {
		return nil
	}
	s.walked[key] = true
	entries, err := r.store.Tree(at.tree)
	for _, entry := range entries {
		path := at.folder + entry.Name
		if slices.Contains(r.Request.Paths, path) {
			s.matched[path] = true
		}
		switch {
		case err != nil:
			return err
		case entry.Mode == filemode.Dir:
			err = r.findVersions(ctx, place{entry.Hash, path + "/"})
		case r.isPurged(path):
			err = r.addVersion(ctx, path, entry)
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (r *Rewrite) addVersion(ctx context.Context, path string, entry odb.Entry) error {
	if entry.Mode == filemode.Submodule || r.shelf != nil && manifest.IsManifest(path) {
		entry.Hash = plumbing.ZeroHash
	}
	c := r.search.byBlob[entry.Hash]
	if c == nil {
		found, err := content{blank: true}, error(nil)
		if !entry.Hash.IsZero() {
			found, err = r.contentOfBlob(ctx, entry.Hash)
		}
		if err != nil {
			return err
		}
		c = r.search.add(found)
		r.search.byBlob[entry.Hash] = c
	}
	c.paths[path] = true
	return nil
}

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
