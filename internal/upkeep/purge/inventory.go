package purge

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// inventory is what the repository's packs hold.
type inventory struct {
	packs, objects map[odb.ID]bool
	commits, tags  []odb.ID
	// pointers has the blobs that name each LFS object, as there are several spellings.
	pointers map[string][]odb.ID
}

func newInventory() inventory {
	return inventory{packs: map[odb.ID]bool{}, objects: map[odb.ID]bool{}, pointers: map[string][]odb.ID{}}
}

// takeStock returns the commits that are new to it, parents before their children.
func (r *Rewrite) takeStock(ctx context.Context) (commits []*odb.Node, _ error) {
	known := len(r.inventory.commits)
	for _, pack := range r.snapshot.Packs() {
		if r.inventory.packs[pack.Checksum] {
			continue
		}
		r.inventory.packs[pack.Checksum] = true
		for id := range pack.IDs() {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if err := r.note(id); err != nil {
				return nil, err
			}
		}
	}
	for _, id := range r.inventory.commits[known:] {
		commit, err := r.store.Node(ctx, id)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	slices.SortStableFunc(commits, func(a, b *odb.Node) int {
		switch {
		case a.IsNewerThan(b):
			return 1
		case b.IsNewerThan(a):
			return -1
		}
		return 0
	})
	return commits, nil
}

func (r *Rewrite) note(id odb.ID) error {
	stock := &r.inventory
	if stock.objects[id] {
		return nil
	}
	stock.objects[id] = true
	kind, err := r.store.Kind(id)
	switch kind {
	case plumbing.CommitObject:
		stock.commits = append(stock.commits, id)
	case plumbing.TagObject:
		stock.tags = append(stock.tags, id)
	case plumbing.BlobObject:
		pointer, ok, err := lfs.PointerAt(r.store, odb.Entry{Mode: filemode.Regular, Hash: id})
		if ok {
			stock.pointers[pointer.OID] = append(stock.pointers[pointer.OID], id)
		}
		return err
	}
	return err
}
