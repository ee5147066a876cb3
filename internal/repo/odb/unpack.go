package odb

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// seek positions r at the data of the entry at offset, and for a delta also
// returns the offset of its base.
func (p *Pack) seek(r *entryReader, offset int64) (e entry, base int64, err error) {
	r.source.Reset(p.from(offset))
	if e, err = r.header(); err != nil || !e.kind.IsDelta() {
		return e, 0, err
	}
	base = offset - e.baseDistance
	if e.kind == plumbing.REFDeltaObject {
		base, _ = p.index.find(e.baseID)
	}
	if base < packHeaderSize {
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

// kind returns an object's type, which is that of the end of its delta chain.
func (p *Pack) kind(r *entryReader, offset int64) (plumbing.ObjectType, error) {
	for range p.index.count {
		e, base, err := p.seek(r, offset)
		if err != nil || !e.kind.IsDelta() {
			return e.kind, err
		}
		offset = base
	}
	return plumbing.InvalidObject, errDeltaLoop
}

// Commits returns the ids of the pack's commits. It reads each header once,
// where asking for each object's kind would follow each chain of deltas.
func (p *Pack) Commits() (ids []ID, _ error) {
	r := entryReaders.Get().(*entryReader)
	defer entryReaders.Put(r)
	isCommit := map[int64]bool{}
	for _, i := range p.order() {
		offset := p.index.offset(int(i))
		e, base, err := p.seek(r, offset)
		if err == nil && base > offset {
			e.kind, err = p.kind(r, base)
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

// read inflates an object, starting from the nearest cached base.
func (p *Pack) read(r *entryReader, cache *Cache, offset int64) (rawObject, error) {
	var deltas []int64
	object, cached := cache.get(p.key(offset))
	for !cached {
		e, base, err := p.seek(r, offset)
		if err != nil {
			return rawObject{}, err
		}
		if !e.kind.IsDelta() {
			object.kind = e.kind
			if object.data, err = inflate(r, e); err != nil {
				return rawObject{}, err
			}
			cache.add(p.key(offset), object)
			break
		}
		if len(deltas) == p.index.count {
			return rawObject{}, errDeltaLoop
		}
		deltas, offset = append(deltas, offset), base
		object, cached = cache.get(p.key(offset))
	}
	for _, offset := range slices.Backward(deltas) {
		var err error
		if object.data, err = p.patch(r, object.data, offset); err != nil {
			return rawObject{}, err
		}
		cache.add(p.key(offset), object)
	}
	return object, nil
}

func (p *Pack) patch(r *entryReader, base []byte, offset int64) ([]byte, error) {
	e, _, err := p.seek(r, offset)
	if err != nil {
		return nil, err
	}
	delta, err := inflate(r, e)
	if err != nil {
		return nil, err
	}
	_, skip := binary.Uvarint(delta) // applyDelta refuses malformed sizes
	size, _ := binary.Uvarint(delta[max(skip, 0):])
	if err := r.permit.admit(size); err != nil {
		return nil, err
	}
	return applyDelta(base, delta)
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

var errBadDelta = fmt.Errorf("%w: a delta does not fit its base", errBadEntry)

// applyDelta must take every delta that git takes, or one push could store an
// object that the server cannot read. go-git's refuses an empty base.
func applyDelta(base, delta []byte) ([]byte, error) {
	var sizes [2]uint64
	for i := range sizes {
		size, length := binary.Uvarint(delta)
		if length <= 0 {
			return nil, errBadDelta
		}
		sizes[i], delta = size, delta[length:]
	}
	if sizes[1] > MaxObjectBytes {
		return nil, ErrTooLarge
	}
	result := make([]byte, 0, sizes[1])
	for len(delta) > 0 {
		var piece []byte
		piece, delta = nextPiece(base, delta)
		if len(piece) == 0 || len(piece) > cap(result)-len(result) {
			return nil, errBadDelta
		}
		result = append(result, piece...)
	}
	if sizes[0] != uint64(len(base)) || len(result) != cap(result) {
		return nil, errBadDelta
	}
	return result, nil
}

// nextPiece reads one instruction. The piece is empty if it is malformed.
func nextPiece(base, delta []byte) (piece, rest []byte) {
	opcode, rest := int(delta[0]), delta[1:]
	if opcode&0x80 == 0 {
		if opcode > len(rest) {
			return nil, nil
		}
		return rest[:opcode], rest[opcode:]
	}
	// Each low bit says that one byte follows: four of offset, three of size.
	var fields uint64
	for i := range 7 {
		if opcode&(1<<i) == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		fields, rest = fields|uint64(rest[0])<<(8*i), rest[1:]
	}
	offset, size := fields&0xffffffff, fields>>32
	if size == 0 {
		size = 0x10000
	}
	if offset+size > uint64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+size], rest
}
