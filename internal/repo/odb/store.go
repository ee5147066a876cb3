// Package odb reads and makes git objects without starting a process.
//
// It reads packs by itself because go-git's storage is not safe for concurrent
// use and loads every index onto the heap. Objects live in three layers: the
// repository's packs, packs staged by a push, and objects made in memory.
package odb

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// ID is a git object id.
type ID = plumbing.Hash

// MaxObjectBytes is the largest object that is read into memory.
const MaxObjectBytes = 32 << 20

var (
	// ErrCorrupt means that the files on disk are damaged, or lack an object
	// that another refers to.
	ErrCorrupt = errors.New("the repository is damaged")
	// ErrUnreadable means that an object is sound but only git can read it.
	ErrUnreadable = errors.New("the object cannot be read in process")
	// ErrTooLarge is the usual reason: the object, or a delta base of it, is
	// over MaxObjectBytes.
	ErrTooLarge = fmt.Errorf("%w: it is too large", ErrUnreadable)
)

type rawObject struct {
	kind plumbing.ObjectType
	data []byte
	// listing is zero until a tree is first listed.
	listing Listing
}

// cost is roughly the memory that the object takes in a cache.
func (o rawObject) cost() int { return cap(o.data) + 4*cap(o.listing.starts) + cacheOverhead }

// Store is one request's view of a repository. It is not safe for concurrent
// use, and does not retain the packs that it is given.
type Store struct {
	cache  *Cache
	shared *Facts
	// local holds the nodes of commits that the repository may never gain.
	local *Facts

	stored []*Pack
	staged []*Pack
	made   map[ID]rawObject
	permit *permit

	listings     map[ID]Listing
	listingBytes int
	differences  map[[2]ID][][2]Entry
}

// NewStore returns a view of packs. Facts belong to that one repository.
func NewStore(cache *Cache, facts *Facts, packs []*Pack) *Store {
	return &Store{
		cache: cache, shared: facts, local: &Facts{nodes: map[ID]*Node{}}, stored: packs, made: map[ID]rawObject{},
		listings: map[ID]Listing{}, differences: map[[2]ID][][2]Entry{},
	}
}

// Rebase moves the view to a later state of the repository. It keeps the
// staged packs and forgets the objects made in memory.
func (s *Store) Rebase(packs []*Pack) {
	s.stored = packs
	clear(s.made)
}

// Stage makes a pack that is not yet part of the repository readable.
func (s *Store) Stage(pack *Pack) { s.staged = append(s.staged, pack) }

// Has reports whether any layer holds the object.
func (s *Store) Has(id ID) bool {
	_, made := s.made[id]
	return made || s.isPacked(id)
}

// IsStored reports whether the repository itself holds the object.
func (s *Store) IsStored(id ID) bool {
	// Most that a request asks about is recent.
	for _, pack := range slices.Backward(s.stored) {
		if _, ok := pack.index.find(id); ok {
			return true
		}
	}
	return false
}

func (s *Store) isPacked(id ID) bool {
	pack, _ := locate(s.staged, id)
	return pack != nil || s.IsStored(id)
}

// locate prefers older packs, so that sending an object again cannot make it
// costlier to read.
func locate(packs []*Pack, id ID) (*Pack, int64) {
	for _, pack := range packs {
		if offset, ok := pack.index.find(id); ok {
			return pack, offset
		}
	}
	return nil, 0
}

// fromPack calls read on the pack that holds id, and classifies its failure.
func fromPack[T any](s *Store, id ID, read func(*Pack, *entryReader, int64) (T, error)) (value T, err error) {
	pack, offset := locate(s.stored, id)
	if pack == nil {
		pack, offset = locate(s.staged, id)
	}
	if pack == nil {
		return value, fmt.Errorf("%w: object %s is missing", ErrCorrupt, id)
	}
	r := entryReaders.Get().(*entryReader)
	defer entryReaders.Put(r)
	r.permit = s.permit
	value, err = read(pack, r, offset)
	r.permit = nil
	switch {
	case err == nil:
		return value, nil
	case errors.Is(err, ErrUnreadable), errors.Is(err, ErrBusy):
		return value, fmt.Errorf("read object %s: %w", id, err)
	}
	return value, fmt.Errorf("%w: read object %s: %w", ErrCorrupt, id, err)
}

// atHand returns an object that needs no reading. The cache is no evidence that one exists.
func (s *Store) atHand(id ID) (rawObject, bool) {
	if object, ok := s.made[id]; ok {
		return object, true
	}
	object, ok := s.cache.get(s.shared.key(id))
	return object, ok && s.isPacked(id)
}

// Kind returns the type of an object that exists.
func (s *Store) Kind(id ID) (plumbing.ObjectType, error) {
	if object, ok := s.atHand(id); ok {
		return object.kind, nil
	}
	return fromPack(s, id, func(p *Pack, r *entryReader, offset int64) (plumbing.ObjectType, error) {
		end, err := p.chainEnd(r, offset)
		if err == nil && end.kind.IsDelta() {
			return s.Kind(end.baseID)
		}
		return end.kind, err
	})
}

// Size returns the size of an object that exists.
func (s *Store) Size(id ID) (int64, error) {
	if object, ok := s.atHand(id); ok {
		return int64(len(object.data)), nil
	}
	return fromPack(s, id, (*Pack).size)
}

// Blob returns a file's bytes, which the caller must not change.
func (s *Store) Blob(id ID) ([]byte, error) { return s.read(id, plumbing.BlobObject) }

// Raw returns the bytes of an object of that kind, which the caller must not change.
func (s *Store) Raw(id ID, kind plumbing.ObjectType) ([]byte, error) { return s.read(id, kind) }

func (s *Store) read(id ID, want plumbing.ObjectType) ([]byte, error) {
	object, err := s.typed(id, want)
	return object.data, err
}

func (s *Store) typed(id ID, want plumbing.ObjectType) (rawObject, error) {
	object, err := s.object(id)
	if err == nil && object.kind != want {
		return rawObject{}, fmt.Errorf("object %s is a %s, not a %s", id, object.kind, want)
	}
	return object, err
}

func (s *Store) object(id ID) (rawObject, error) {
	if object, ok := s.atHand(id); ok {
		return object, nil
	}
	return fromPack(s, id, func(p *Pack, r *entryReader, offset int64) (rawObject, error) {
		object, err := p.read(r, s, offset)
		if err == nil && object.kind == plumbing.TreeObject {
			s.cache.add(s.shared.key(id), object)
		}
		return object, err
	})
}

// Put makes an object in memory. It keeps data, which must not change.
func (s *Store) Put(kind plumbing.ObjectType, data []byte) ID {
	id := plumbing.ComputeHash(kind, data)
	s.made[id] = rawObject{kind: kind, data: data}
	return id
}

// LargestMadeTree returns the size of the largest tree that was made in memory.
func (s *Store) LargestMadeTree() (size int) {
	for _, object := range s.made {
		if object.kind == plumbing.TreeObject {
			size = max(size, len(object.data))
		}
	}
	return size
}

// Expand returns up to two stored ids that start with the given hex digits.
func (s *Store) Expand(prefix string) []ID {
	const zeros = "0000000000000000000000000000000000000000"
	lowest := plumbing.NewHash(prefix + zeros[len(prefix):])
	var found []ID
	for _, pack := range s.stored {
		for i := pack.index.search(lowest); i < pack.index.count && len(found) < 2; i++ {
			id := pack.index.id(i)
			if id.String()[:len(prefix)] != prefix {
				break
			}
			if !slices.Contains(found, id) {
				found = append(found, id)
			}
		}
	}
	return found
}
