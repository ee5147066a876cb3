// Package purged answers what a project's purges took out of it.
package purged

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Past is all the purges of one project. It never changes. The zero Past has none.
type Past struct {
	paths []string
	gone  map[plumbing.Hash]fate
	lfs   map[string]bool
}

type fate struct {
	// seq is that of the purge.
	seq       int64
	successor plumbing.Hash
}

// Load reads a project's past from the journal.
func Load(ctx context.Context, j journal.Purges, uid string) (Past, error) {
	purges, err := j.Purges(ctx, uid)
	if err != nil || len(purges) == 0 {
		return Past{}, err
	}
	past := Past{gone: map[plumbing.Hash]fate{}, lfs: map[string]bool{}}
	for _, purge := range purges {
		past.paths = append(past.paths, purge.Paths...)
		for old, id := range purge.Rewritten {
			past.gone[old] = fate{seq: purge.Seq, successor: id}
		}
		for _, id := range purge.Blobs {
			past.gone[id] = fate{seq: purge.Seq}
		}
		for _, oid := range purge.LFS {
			past.lfs[oid] = true
		}
	}
	return past, nil
}

// IsEmpty reports whether the project was never purged.
func (p Past) IsEmpty() bool { return p.gone == nil }

// Took reports whether a purge erased or rewrote the object.
func (p Past) Took(id plumbing.Hash) bool { return p.SeqOf(id) > 0 }

// SeqOf is the sequence number of the purge that took the object, or zero.
func (p Past) SeqOf(id plumbing.Hash) int64 { return p.gone[id].seq }

// TookLFS reports whether a purge erased the content with that SHA-256.
func (p Past) TookLFS(oid string) bool { return p.lfs[oid] }

// Current returns the id that an object has now, or the zero id if it was erased.
func (p Past) Current(id plumbing.Hash) plumbing.Hash {
	for seq := int64(0); p.gone[id].seq > seq; {
		seq, id = p.gone[id].seq, p.gone[id].successor
	}
	return id
}

// Covering returns the purged file or folder that path is or lies in, or "".
func (p Past) Covering(path string) string { return Covering(p.paths, path) }

// Covering returns the first of paths that path is or lies in, or "".
func Covering(paths []string, path string) string {
	if at := slices.IndexFunc(paths, func(above string) bool { return strings.HasPrefix(path+"/", above+"/") }); at >= 0 {
		return paths[at]
	}
	return ""
}

// remembered bounds the projects whose past is in memory. Most have none.
const remembered = 1024

// Cache spares each write a query. The zero Cache is ready, and safe for concurrent use.
type Cache struct {
	once  sync.Once
	pasts *lru.Cache[string, pastAt]
}

type pastAt struct {
	Past
	epoch int64
}

// Of returns the project's past, at least as of the given row.
func (c *Cache) Of(ctx context.Context, j journal.Purges, project journal.Project) (Past, error) {
	c.once.Do(func() { c.pasts, _ = lru.New[string, pastAt](remembered) }) // fails only on a size below 1
	if known, ok := c.pasts.Get(project.UID); ok && known.epoch == project.Epoch {
		return known.Past, nil
	}
	past, err := Load(ctx, j, project.UID)
	if err == nil {
		c.pasts.Add(project.UID, pastAt{Past: past, epoch: project.Epoch})
	}
	return past, err
}
