package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/pjbgf/sha1cd"
)

// maxReindexBytes bounds what Reindex holds in memory.
const maxReindexBytes = 8 << 20

// Reindex makes the index of a small pack that was checked before, without starting a process. If
// it is thin, its bases must be stored. It fails with ErrTooLarge for one that inflates too far.
func (s *Store) Reindex(data []byte) (*MadePack, error) {
	x, err := explode(data, maxReindexBytes)
	if err != nil {
		return nil, err
	}
	pack := &MadePack{Data: data, thin: len(x.resolved) < x.count}
	if !s.complete(x) {
		return nil, fmt.Errorf("%w: a delta has no base", errBadEntry)
	}
	for _, p := range x.resolved {
		pack.entries = append(pack.entries, p.indexEntry)
		s.cache.add(s.shared.key(p.id), p.object) // the next pack's base
	}
	return pack, nil
}

// packed is an entry of a pack in memory. Its object is a delta until resolved.
type packed struct {
	entry
	indexEntry
	object rawObject
}

// exploded is a pack whose objects are all in memory.
type exploded struct {
	count    int
	room     int64
	resolved []*packed
	// Deltas wait under their base's offset or id.
	byOffset map[int64][]*packed
	byID     map[ID][]*packed
}

// explode resolves what needs no object from outside, within room bytes.
func explode(data []byte, room int64) (*exploded, error) {
	end := len(data) - idSize
	if end < packHeaderSize || sha1.Sum(data[:end]) != ID(data[end:]) {
		return nil, fmt.Errorf("%w: the pack does not match its checksum", ErrCorrupt)
	}
	x := &exploded{count: int(binary.BigEndian.Uint32(data[8:])), room: room, byOffset: map[int64][]*packed{}, byID: map[ID][]*packed{}}
	whole, err := x.read(data[:end])
	for _, p := range whole {
		if err == nil {
			err = x.resolve(p)
		}
	}
	return x, err
}

// read returns the entries that are no deltas.
func (x *exploded) read(data []byte) (whole []*packed, err error) {
	rest := bytes.NewReader(data[packHeaderSize:])
	r := entryReaders.Get().(*entryReader)
	defer entryReaders.Put(r)
	r.source.Reset(rest)
	position := func() int { return len(data) - rest.Len() - r.source.Buffered() }
	for range x.count {
		p := &packed{indexEntry: indexEntry{offset: uint32(position())}}
		if p.entry, err = r.header(); err != nil {
			return nil, err
		}
		x.room -= p.size
		if x.room < 0 {
			return nil, ErrTooLarge
		}
		if p.object.data, err = inflate(r, p.entry); err != nil {
			return nil, err
		}
		p.crc, p.object.kind = crc32.ChecksumIEEE(data[p.offset:position()]), p.kind
		switch base := int64(p.offset) - p.baseDistance; p.kind {
		case plumbing.OFSDeltaObject:
			x.byOffset[base] = append(x.byOffset[base], p)
		case plumbing.REFDeltaObject:
			x.byID[p.baseID] = append(x.byID[p.baseID], p)
		default:
			whole = append(whole, p)
		}
	}
	if position() != len(data) {
		return nil, fmt.Errorf("%w: bytes follow the last object", errBadEntry)
	}
	return whole, nil
}

// resolve names an object, and then the deltas that are based on it.
func (x *exploded) resolve(p *packed) error {
	hasher := plumbing.NewHasher(p.object.kind, int64(len(p.object.data)))
	_, _ = hasher.Write(p.object.data) // a hash does not fail
	sum, collides := hasher.Hash.(sha1cd.CollisionResistantHash).CollisionResistantSum(nil)
	if collides {
		return fmt.Errorf("%w: an object was made to collide with another", errBadEntry)
	}
	p.id = ID(sum)
	x.resolved = append(x.resolved, p)
	deltas := slices.Concat(x.byOffset[int64(p.offset)], x.byID[p.id])
	delete(x.byID, p.id)
	return x.patch(p.object, deltas)
}

func (x *exploded) patch(base rawObject, deltas []*packed) error {
	for _, delta := range deltas {
		size, err := deltaResultSize(bytes.NewReader(delta.object.data))
		if err != nil {
			return err
		}
		x.room -= size
		if x.room < 0 {
			return ErrTooLarge
		}
		data, err := applyDelta(base.data, delta.object.data)
		if err != nil {
			return err
		}
		delta.object = rawObject{kind: base.kind, data: data}
		if err := x.resolve(delta); err != nil {
			return err
		}
	}
	return nil
}
