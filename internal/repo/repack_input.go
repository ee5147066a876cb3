package repo

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

const (
	// maxListedBytes bounds the packs whose objects are listed in process.
	maxListedBytes = 4 << 20
	// maxWalkedBytes leaves larger trees and commits unread, which only costs deltas.
	maxWalkedBytes = 1 << 20
	maxNamedPath   = 200
)

// repackInput tells git pack-objects to take each object of small that large
// lacks, reachable or not, since a later push may lean on any.
//
// With --stdin-packs git walks the whole history to learn paths, so that is
// kept for the large merges, which are rare.
func repackInput(small, large []*odb.Pack) (flags []string, input string) {
	var size int64
	var packs strings.Builder
	for _, pack := range small {
		size += pack.Size
		fmt.Fprintf(&packs, "pack-%s.pack\n", pack.Checksum)
	}
	if size <= maxListedBytes {
		return nil, listObjects(small, large)
	}
	for _, pack := range large {
		fmt.Fprintf(&packs, "^pack-%s.pack\n", pack.Checksum)
	}
	return []string{"--stdin-packs"}, packs.String()
}

// lister names each object by its path, so that git tries the versions of one
// file or folder against each other. What it cannot read only goes without a name.
type lister struct {
	store    *odb.Store
	unlisted map[odb.ID]bool
	lines    strings.Builder
}

func listObjects(small, large []*odb.Pack) string {
	cache, facts := odb.NewCache(maxListedBytes), odb.NewFacts()
	l, except := lister{store: odb.NewStore(cache, facts, small), unlisted: map[odb.ID]bool{}}, odb.NewStore(cache, facts, large)
	var all []odb.ID
	for _, pack := range small {
		for id := range pack.IDs() {
			if !except.IsStored(id) {
				all, l.unlisted[id] = append(all, id), true
			}
		}
	}
	for _, id := range all {
		l.listIfCommit(id)
	}
	for _, id := range all {
		l.list(id, "")
	}
	return l.lines.String()
}

// list reports whether the object was still to be listed. A checksum stands for
// the path, of which git would heed only the end.
func (l *lister) list(id odb.ID, path string) bool {
	if !l.unlisted[id] {
		return false
	}
	delete(l.unlisted, id)
	fmt.Fprintf(&l.lines, "%s %08x\n", id, crc32.ChecksumIEEE([]byte(path)))
	return true
}

func (l *lister) isSmall(id odb.ID) bool {
	size, err := l.store.Size(id)
	return err == nil && size <= maxWalkedBytes
}

func (l *lister) listIfCommit(id odb.ID) {
	if kind, _ := l.store.Kind(id); kind != plumbing.CommitObject || !l.list(id, "") || !l.isSmall(id) {
		return
	}
	if tree, _, err := l.store.Links(id); err == nil {
		l.listTree(tree, "/")
	}
}

func (l *lister) listTree(id odb.ID, path string) {
	if len(path) > maxNamedPath || !l.list(id, path) || !l.isSmall(id) {
		return
	}
	entries, _ := l.store.Tree(id)
	for _, entry := range entries {
		switch {
		case !l.unlisted[entry.Hash]:
		case entry.Mode == filemode.Dir:
			l.listTree(entry.Hash, path+entry.Name+"/")
		default:
			l.list(entry.Hash, path+entry.Name)
		}
	}
}
