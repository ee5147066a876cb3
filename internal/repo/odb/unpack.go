package odb

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// seek positions r at the data of the entry at offset, and for a delta also
// returns the offset of its base. That is zero if a thin pack lacks it.
func (p *Pack) seek(r *entryReader, offset int64) (e entry, base int64, err error) {
	r.source.Reset(p.from(offset))
	if e, err = r.header(); err != nil || !e.kind.IsDelta() {
		return e, 0, err
	}
	base = offset - e.baseDistance
	if e.kind == plumbing.REFDeltaObject {
		base, _ = p.index.find(e.baseID)
	}
	if base < packHeaderSize && (!p.thin || e.kind == plumbing.OFSDeltaObject) {
		return e, 0, fmt.Errorf("%w: a delta has no base", errBadEntry)
	}
	return e, base, nil
}

// size returns an object's size without inflating it.
func (p *Pack) size(r *entryReader, offset int64) (int64, error) {
	e, _, err := p.seek(r, offset)
	if err != nil || !e.kind.IsDelta() {
		return e.size, err
	}
	delta, err := r.data()
	if err != nil {
		return 0, err
	}
	return deltaResultSize(delta)
}

// chainEnd returns the entry that ends an object's chain of deltas, and so has its type.
// In a thin pack that may be a delta too.
func (p *Pack) chainEnd(r *entryReader, offset int64) (entry, error) {
	for range p.index.count {
		e, base, err := p.seek(r, offset)
		if err != nil || base == 0 {
			return e, err
		}
		offset = base
	}
	return entry{}, errDeltaLoop
}

// Commits returns the ids of the pack's commits. It reads each header once,
// where asking for each object's kind would follow each chain of deltas.
// No thin pack of this package's has a commit as a delta.
func (p *Pack) Commits() (ids []ID, _ error) {
	r := entryReaders.Get().(*entryReader)
	defer entryReaders.Put(r)
	isCommit := map[int64]bool{}
	for _, i := range p.order() {
		offset := p.index.offset(int(i))
		e, base, err := p.seek(r, offset)
		if err == nil && base > offset {
			e, err = p.chainEnd(r, base)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: pack %s: %w", ErrCorrupt, p.Checksum, err)
		}
		if e.kind == plumbing.CommitObject || isCommit[base] {
			ids, isCommit[offset] = append(ids, p.index.id(int(i))), true
		}
	}
	return ids, nil
}

var errDeltaLoop = fmt.Errorf("%w: a delta chain loops", errBadEntry)

// read inflates an object, starting from the nearest cached base. The store has those that a thin pack lacks.
func (p *Pack) read(r *entryReader, s *Store, offset int64) (rawObject, error) {
	var deltas []int64
	object, found := s.cache.get(p.key(offset))
	for !found {
		e, base, err := p.seek(r, offset)
		switch {
		case err != nil:
		case len(deltas) == p.index.count:
			err = errDeltaLoop
		case !e.kind.IsDelta():
			object.kind, found = e.kind, true
			if object.data, err = inflate(r, e); err == nil {
				s.cache.add(p.key(offset), object)
			}
		case base == 0:
			deltas, found = append(deltas, offset), true
			object, err = s.object(e.baseID)
		default:
			deltas, offset = append(deltas, offset), base
			object, found = s.cache.get(p.key(offset))
		}
		if err != nil {
			return rawObject{}, err
		}
	}
	if len(deltas) == 0 {
		return object, nil
	}
	built := ropeOf(object.data)
	for i, offset := range slices.Backward(deltas) {
		delta, err := p.delta(r, offset)
		if err != nil {
			return rawObject{}, err
		}
		if built.size() >= wideBytes && len(delta) <= built.size()/16 {
			if next, ok := built.patch(delta); ok {
				if built = next; i == 0 {
					s.cache.add(p.key(offset), built.flatten(object.kind))
				}
				continue
			}
		}
		data, err := applyDelta(built.flatten(object.kind).data, delta)
		if err != nil {
			return rawObject{}, err
		}
		built = ropeOf(data)
		s.cache.add(p.key(offset), built.flatten(object.kind))
	}
	return built.flatten(object.kind), nil
}

// delta reads one, once its result may be held in memory.
func (p *Pack) delta(r *entryReader, offset int64) ([]byte, error) {
	e, _, err := p.seek(r, offset)
	if err != nil {
		return nil, err
	}
	delta, err := inflate(r, e)
	if err != nil {
		return nil, err
	}
	_, size, _, _ := cutSizes(delta) // applyDelta refuses malformed sizes
	return delta, r.permit.admit(size)
}

func inflate(r *entryReader, e entry) ([]byte, error) {
	if err := r.permit.admit(uint64(e.size)); err != nil {
		return nil, err
	}
	stream, err := r.data()
	if err != nil {
		return nil, err
	}
	data := make([]byte, e.size)
	if _, err := io.ReadFull(stream, data); err != nil {
		return nil, err
	}
	// Reading to the end is what verifies the stream's checksum.
	if _, err := (byteReader{stream}).ReadByte(); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errBadEntry)
	}
	return data, nil
}
