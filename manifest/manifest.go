// Package manifest generates the MANIFEST.md files of a shelf: a tree in,
// manifest files out.
//
// The files are a pure function of the tree's other files. The root manifest
// stays under 16 KiB by moving sections into manifests of their own, and those
// split by subfolder and into pages. An update takes what it needs to know about
// unchanged files and folders from the previous tree's manifests, so its cost
// follows the folders that changed even when nothing is cached.
//
// It is not an API, and may change in any release.
package manifest

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	lru "github.com/hashicorp/golang-lru/v2"
)

// Name is the file name of every manifest.
const Name = "MANIFEST.md"

// IsManifest reports whether the last element of a slash-separated path is
// Name. The name is reserved in every folder.
func IsManifest(path string) bool {
	return path == Name || strings.HasSuffix(path, "/"+Name)
}

// Source reads the objects of one repository.
type Source interface {
	// Tree returns a tree's entries in git order. Callers must not modify the slice.
	Tree(id plumbing.Hash) ([]object.TreeEntry, error)
	// Find returns the entry at a path under a tree, or the zero entry.
	Find(tree plumbing.Hash, path string) (object.TreeEntry, error)
	// Align visits, in git order, each name on which the trees differ, with its entry in each.
	// A file and a folder of one name are separate visits.
	Align(trees []plumbing.Hash, visit func(name string, entries []object.TreeEntry) error) error
	// Blob returns a whole blob, normally of 5 MiB or less.
	Blob(id plumbing.Hash) ([]byte, error)
}

// File is one edit to a tree: write Content at Path as a regular file, or, if
// Content is nil, remove the manifest at Path and any folder left empty.
type File struct {
	Path    string
	Content []byte
}

// With the caches' own overhead, a description takes at most 1.2 KB and a
// weight or a page's outline about 200 bytes: 22 MB in all.
const (
	cachedDescriptions = 14_000
	cachedWeights      = 16_000
	cachedOutlines     = 8_000
)

// Builder computes manifests. It holds bounded caches keyed by content, is safe
// for concurrent use, and can be shared by all projects.
type Builder struct {
	descriptions *lru.Cache[blobKey, description]
	weights      *lru.Cache[[sha256.Size]byte, int]
	outlines     *lru.Cache[plumbing.Hash, outline]
}

// NewBuilder returns a Builder with empty caches.
func NewBuilder() *Builder {
	// lru.New fails only for a size that is not positive.
	descriptions, _ := lru.New[blobKey, description](cachedDescriptions)
	weights, _ := lru.New[[sha256.Size]byte, int](cachedWeights)
	outlines, _ := lru.New[plumbing.Hash, outline](cachedOutlines)
	return &Builder{descriptions: descriptions, weights: weights, outlines: outlines}
}

// Update returns the edits that make tree's manifest files right, and only
// those that differ from what tree holds.
//
// previous is a root tree whose manifests are known to be right (the old tip),
// or the zero hash to build from scratch. Its manifests are trusted, so never
// pass a tree that has not been through Update.
func (b *Builder) Update(src Source, previous, tree plumbing.Hash) ([]File, error) {
	u := &update{builder: b, src: src, knownIDs: map[string]plumbing.Hash{}}
	root, err := u.rootFolder(previous, tree)
	if err == nil {
		err = u.syncRoot(root)
	}
	if err != nil {
		return nil, fmt.Errorf("update manifest: %w", err)
	}
	return u.edits, nil
}

// update is the state of one call to Update.
type update struct {
	builder *Builder
	src     Source
	edits   []File
	// knownIDs spares the previous tree's pages from being hashed again.
	knownIDs map[string]plumbing.Hash
}
