package odb

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// A thin pack has deltas against objects that it lacks. On a shelf each push changes a few
// entries of a large tree, and a few rows of a manifest, so such a pack is a small part of the whole.

const (
	// maxThinRead bounds the objects and the bases of one thin pack, inflated.
	maxThinRead = 32 << 20
	// maxThinObject is the largest of them.
	maxThinObject = 4 << 20
	// minDeltaBytes is the least size at which a delta is worth its base's id.
	minDeltaBytes = 256
)

// ErrNotThin means that the objects are too many or too large to pack in process.
var ErrNotThin = errors.New("the changes do not fit in a small pack")

// thinner packs what commits change, each object as a delta against the same path in the first parent.
type thinner struct {
	*Store
	pack *MadePack
	// wanted says whether the reader lacks an object that no parent has at that path.
	wanted func(ID) bool
	// held are the objects that were packed or leaned on. One of those must not come (again), or deltas could loop.
	held map[ID]bool
	// deltas is false for a reader that takes no thin pack.
	deltas         bool
	room, maxBytes int
}

func (s *Store) newThinner(maxBytes int, wanted func(ID) bool) *thinner {
	return &thinner{Store: s, pack: newMadePack(), wanted: wanted, held: map[ID]bool{}, deltas: true, room: maxThinRead, maxBytes: maxBytes}
}

// PackChanges packs commits, given parents first, for a reader who has all their other ancestors.
// It fails with ErrNotThin beyond maxBytes.
func (s *Store) PackChanges(commits []*Node, thin bool, maxBytes int) ([]byte, error) {
	t := s.newThinner(maxBytes, func(ID) bool { return true })
	t.deltas = thin
	for _, commit := range commits {
		if err := t.commit(commit); err != nil {
			return nil, err
		}
	}
	return t.pack.finish().Data, nil
}

// Thin packs all that a readable pack adds to the stored ones. It fails with ErrNotThin beyond maxBytes.
func (s *Store) Thin(ctx context.Context, pack *Pack, maxBytes int) (*MadePack, error) {
	if pack.index.count > maxSmallPackObjects {
		return nil, ErrNotThin
	}
	t := s.newThinner(maxBytes, func(id ID) bool {
		_, inPack := pack.index.find(id)
		return inPack && !s.IsStored(id)
	})
	commits, err := pack.Commits()
	if err == nil {
		err = t.commits(ctx, commits)
	}
	for id := range pack.IDs() {
		if err == nil {
			err = t.add(id, ID{})
		}
	}
	return t.pack.finish(), err
}

// ThinMade is PackMade for a thin pack, unless that would have more than maxBytes.
func (s *Store) ThinMade(ctx context.Context, maxBytes int, commits ...ID) (*MadePack, error) {
	t := s.newThinner(maxBytes, func(id ID) bool {
		_, made := s.made[id]
		return made && !s.isPacked(id)
	})
	err := t.commits(ctx, slices.DeleteFunc(slices.Clone(commits), func(id ID) bool { return !t.wanted(id) }))
	if errors.Is(err, ErrNotThin) || errors.Is(err, ErrUnreadable) {
		return s.PackMade(commits...)
	}
	return t.pack.finish(), err
}

// commits packs the wanted ones that these reach.
func (t *thinner) commits(ctx context.Context, ids []ID) error {
	var tips []*Node
	for _, id := range ids {
		node, err := t.Node(ctx, id)
		if err != nil {
			return err
		}
		tips = append(tips, node)
	}
	commits, _ := t.unstored(tips)
	for _, commit := range commits {
		if !t.wanted(commit.ID) { // It is in another staged pack.
			continue
		}
		if err := t.commit(commit); err != nil {
			return err
		}
	}
	return nil
}

func (t *thinner) commit(commit *Node) error {
	if err := t.add(commit.ID, ID{}); err != nil || slices.ContainsFunc(commit.Parents, func(parent *Node) bool { return parent.Tree == commit.Tree }) {
		return err
	}
	if err := t.add(commit.Tree, cmp.Or(commit.FirstParent(), &Node{}).Tree); err != nil {
		return err
	}
	return t.Introduced(commit, func(change Change) error {
		// A few trees that name each other can have a great many paths.
		if t.room -= len(change.Path); t.room < 0 {
			return ErrNotThin
		}
		switch {
		case change.Deleted() || change.New.Mode == filemode.Submodule || change.New.Hash == change.Old.Hash && change.Old.Mode != filemode.Submodule:
			return nil
		case change.Old.Mode == filemode.Submodule:
			return t.add(change.New.Hash, ID{})
		}
		return t.add(change.New.Hash, change.Old.Hash)
	})
}

// add packs one object, unless the reader has it. The base may be zero.
func (t *thinner) add(id, base ID) error {
	if t.held[id] || !t.wanted(id) {
		return nil
	}
	object, err := t.spend(id)
	if err != nil {
		return err
	}
	offset := len(t.pack.Data)
	if _, made := t.made[id]; made {
		t.cache.add(t.shared.key(id), object) // the rules or the next landing read it
	}
	delta, err := t.deltaTo(id, object, base)
	switch {
	case err != nil:
		return err
	case delta == nil:
		t.pack.add(id, object)
	default:
		t.pack.thin = t.pack.thin || !t.held[base]
		t.pack.Data = append(appendHeader(t.pack.Data, plumbing.REFDeltaObject, int64(len(delta))), base[:]...)
		t.pack.Data, t.held[base] = appendDeflated(t.pack.Data, delta, deflaters), true
		t.pack.note(id, offset)
	}
	if t.held[id] = true; len(t.pack.Data)+idSize > t.maxBytes {
		return ErrNotThin
	}
	return nil
}

func (t *thinner) spend(id ID) (rawObject, error) {
	if id == EmptyTree {
		return rawObject{kind: plumbing.TreeObject}, nil
	}
	size, err := t.Size(id)
	if err != nil {
		return rawObject{}, err
	}
	if t.room -= int(size); t.room < 0 || size > maxThinObject {
		return rawObject{}, ErrNotThin
	}
	return t.object(id)
}

// deltaTo returns nil unless there is a good one, against a base that the reader has by now.
func (t *thinner) deltaTo(id ID, object rawObject, base ID) ([]byte, error) {
	if !t.deltas || base.IsZero() || len(object.data) < minDeltaBytes || !t.held[base] && !t.IsStored(base) {
		return nil, nil
	}
	if old, err := t.spend(base); err != nil || len(old.data) < minDeltaBytes {
		return nil, err
	}
	return t.delta(id, base, len(object.data)/2)
}

// delta returns one that makes an object of a base, or nil if it would pass limit bytes.
func (s *Store) delta(id, base ID, limit int) (delta []byte, _ error) {
	object, err := s.object(id)
	if err != nil {
		return nil, err
	}
	old, err := s.object(base)
	switch {
	case err != nil || old.kind != object.kind:
		return nil, err
	case object.kind == plumbing.TreeObject:
		listings, err := s.listAll([]ID{base, id})
		if err != nil {
			return nil, err
		}
		delta = treeDelta(listings[0], listings[1], limit)
	default:
		delta = textDelta(old.data, object.data)
	}
	// It may become the only copy, and a listing is not the bytes of a tree with odd modes.
	if len(delta) > limit || !rebuilds(old.data, delta, object.data) {
		return nil, nil
	}
	return delta, nil
}
