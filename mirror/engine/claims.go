package engine

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// maxClaims bounds the values of a ref whose pushes keep failing.
const maxClaims = 16

// claims are the values from which a mirror may move each remote ref.
type claims struct {
	ours    map[string][]plumbing.Hash
	changed map[string]bool
}

func newClaims(refs []journal.MirrorRef) claims {
	c := claims{ours: map[string][]plumbing.Hash{}, changed: map[string]bool{}}
	for _, ref := range refs {
		c.ours[ref.Name] = ref.Ours
	}
	return c
}

func (c claims) add(ref string, id plumbing.Hash) {
	if ids := c.ours[ref]; !id.IsZero() && !slices.Contains(ids, id) {
		if len(ids) == maxClaims {
			ids = slices.Delete(ids, 1, 2) // the first is the one last seen there
		}
		c.ours[ref], c.changed[ref] = append(ids, id), true
	}
}

// settle notes that the remote ref is at the project's value, or gone if that is zero.
func (c claims) settle(ref string, id plumbing.Hash) {
	if id.IsZero() {
		delete(c.ours, ref)
		c.changed[ref] = true
	} else if only := []plumbing.Hash{id}; !slices.Equal(c.ours[ref], only) {
		c.ours[ref], c.changed[ref] = only, true
	}
}

func (c claims) unsaved() (refs []journal.MirrorRef) {
	for name := range c.changed {
		refs = append(refs, journal.MirrorRef{Name: name, Ours: c.ours[name]})
	}
	return refs
}
