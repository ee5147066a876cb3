package purge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// saveEvery bounds the made objects in memory, each with what only it reaches.
const saveEvery = 2000

// keep has a made object outlast the next save.
func (r *Rewrite) keep(id odb.ID) odb.ID {
	r.unsaved = append(r.unsaved, id)
	return id
}

func (r *Rewrite) saveIfMany() error {
	if len(r.unsaved) < saveEvery {
		return nil
	}
	return r.save()
}

// save moves the made objects to the quarantine, where git sees them too.
func (r *Rewrite) save() error {
	pack, err := r.quarantine.Save(r.store, r.unsaved...)
	if pack != nil {
		r.store.Stage(pack)
	}
	r.unsaved = nil
	r.store.Rebase(r.snapshot.Packs())
	return err
}

// packing is the tips that earlier packs hold, with all that they reach.
type packing map[odb.ID]bool

// Pack returns what the new history has that earlier calls did not return, or
// nil. The pack is open until Close.
func (r *Rewrite) Pack(ctx context.Context) (*odb.Pack, error) {
	tips, err := r.tips(ctx)
	if err != nil {
		return nil, err
	}
	var revisions strings.Builder
	for tip := range tips {
		if !r.packed[tip] {
			revisions.WriteString(tip.String() + "\n")
		}
	}
	if revisions.Len() == 0 {
		return nil, nil
	}
	for tip := range r.packed {
		revisions.WriteString("^" + tip.String() + "\n")
	}
	pack, err := r.quarantine.Pack(ctx, strings.NewReader(revisions.String()))
	if err != nil {
		return nil, err
	}
	r.packed = tips
	return pack, r.checkClean(pack)
}

// tips are the refs, the tags and the commits without a child, by their new ids.
func (r *Rewrite) tips(ctx context.Context) (packing, error) {
	isParent := map[odb.ID]bool{}
	for _, id := range r.inventory.commits {
		commit, err := r.store.Node(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, parent := range commit.Parents {
			isParent[parent.ID] = true
		}
	}
	tips := packing{}
	for _, id := range slices.Concat(r.inventory.commits, r.inventory.tags) {
		if !isParent[id] {
			tips[r.current(id)] = true
		}
	}
	for _, ref := range r.refs {
		tips[ref.New] = true
	}
	delete(tips, odb.ID{})
	return tips, nil
}

// checkClean is the last look at what is about to be all that the project has.
func (r *Rewrite) checkClean(pack *odb.Pack) error {
	for id := range pack.IDs() {
		if r.current(id) != id {
			return fmt.Errorf("the rewritten history still has object %s", id)
		}
	}
	return pack.Verify()
}
