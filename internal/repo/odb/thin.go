package odb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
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

// Thin packs all that a readable pack adds to the stored ones, for [Store.Thicken]. It fails with ErrNotThin beyond maxBytes.
func (s *Store) Thin(ctx context.Context, pack *Pack, maxBytes int) (*MadePack, error) {
	if pack.index.count > maxSmallPackObjects {
		return nil, ErrNotThin
	}
	t := s.newThinner(maxBytes, func(id ID) bool {
		_, inPack := pack.index.find(id)
		return inPack && !s.IsStored(id)
	})
	ids, err := pack.Commits()
	if err != nil {
		return nil, err
	}
	var tips []*Node
	for _, id := range ids {
		node, err := s.Node(ctx, id)
		if err != nil {
			return nil, err
		}
		tips = append(tips, node)
	}
	commits, _ := s.unstored(tips)
	for _, commit := range commits {
		if !t.wanted(commit.ID) { // It is in another staged pack.
			continue
		}
		if err := t.commit(commit); err != nil {
			return nil, err
		}
	}
	for id := range pack.IDs() {
		if err := t.add(id, ID{}); err != nil {
			return nil, err
		}
	}
	return t.pack.finish(), nil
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
	delta, err := t.delta(object, base)
	switch {
	case err != nil:
		return err
	case delta == nil:
		t.pack.add(id, object)
	default:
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

// delta returns nil unless there is a good one, against a base that the reader has by now.
func (t *thinner) delta(object rawObject, base ID) ([]byte, error) {
	if !t.deltas || base.IsZero() || len(object.data) < minDeltaBytes || !t.held[base] && !t.IsStored(base) {
		return nil, nil
	}
	old, err := t.spend(base)
	if err != nil || old.kind != object.kind || len(old.data) < minDeltaBytes {
		return nil, err
	}
	delta := packfile.DiffDelta(old.data, object.data)
	if len(delta) > len(object.data)/2 {
		return nil, nil
	}
	// It may become the only copy.
	if rebuilt, err := applyDelta(old.data, delta); err != nil || !bytes.Equal(rebuilt, object.data) {
		return nil, fmt.Errorf("%w: a delta against %s came out wrong", ErrNotThin, base)
	}
	return delta, nil
}

// Thicken makes a self-contained pack of one from [Store.Thin], whose bases are stored.
func (s *Store) Thicken(thin []byte) (*MadePack, error) {
	x, err := explode(thin, 2*maxThinRead)
	if err != nil {
		return nil, err
	}
	if !s.complete(x) {
		return nil, fmt.Errorf("%w: a delta has no base", errBadEntry)
	}
	pack := newMadePack()
	for _, p := range x.resolved {
		pack.add(p.id, p.object)
		s.cache.add(s.shared.key(p.id), p.object) // the next pack's base
	}
	return pack.finish(), nil
}
