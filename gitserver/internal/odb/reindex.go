package odb

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxReindexBytes bounds what Reindex holds in memory.
const maxReindexBytes = 8 << 20

// packed is an entry of a pack in memory. Its object is a delta until resolved.
type packed struct {
	entry
	offset int64
	crc    uint32
	object rawObject
}

type reindexer struct {
	pack *MadePack
	room int64
	// Deltas wait under their base's offset or id.
	byOffset map[int64][]*packed
	byID     map[ID][]*packed
	indexed  int
}

// Reindex makes the index of a small, self-contained pack that git has checked
// before, without starting a process. It fails with ErrTooLarge for one that
// inflates too far.
func Reindex(data []byte) (*MadePack, error) {
	end := len(data) - idSize
	if end < packHeaderSize || sha1.Sum(data[:end]) != ID(data[end:]) {
		return nil, fmt.Errorf("%w: the pack does not match its checksum", ErrCorrupt)
	}
	x := &reindexer{pack: &MadePack{Data: data}, room: maxReindexBytes, byOffset: map[int64][]*packed{}, byID: map[ID][]*packed{}}
	count := int(binary.BigEndian.Uint32(data[8:]))
	whole, err := x.read(data[:end], count)
	if err != nil {
		return nil, err
	}
	for _, p := range whole {
		if err := x.resolve(p); err != nil {
			return nil, err
		}
	}
	if x.indexed != count {
		return nil, fmt.Errorf("%w: a delta has no base", errBadEntry)
	}
	return x.pack, x.pack.index.OnFooter(x.pack.Checksum())
}

// read returns the entries that are no deltas.
func (x *reindexer) read(data []byte, count int) (whole []*packed, err error) {
	rest := bytes.NewReader(data[packHeaderSize:])
	r := &entryReader{source: bufio.NewReader(rest)}
	position := func() int64 { return int64(len(data) - rest.Len() - r.source.Buffered()) }
	for range count {
		p := &packed{offset: position()}
		if p.entry, err = r.header(); err != nil {
			return nil, err
		}
		if x.room -= p.size; x.room < 0 {
			return nil, ErrTooLarge
		}
		if p.object.data, err = inflate(r, p.entry); err != nil {
			return nil, err
		}
		p.crc, p.object.kind = crc32.ChecksumIEEE(data[p.offset:position()]), p.kind
		switch base := p.offset - p.baseDistance; p.kind {
		case plumbing.OFSDeltaObject:
			x.byOffset[base] = append(x.byOffset[base], p)
		case plumbing.REFDeltaObject:
			x.byID[p.baseID] = append(x.byID[p.baseID], p)
		default:
			whole = append(whole, p)
		}
	}
	return whole, nil
}

// resolve indexes an object, and then the deltas that are based on it.
func (x *reindexer) resolve(base *packed) error {
	id := plumbing.ComputeHash(base.object.kind, base.object.data)
	x.pack.index.Add(id, uint64(base.offset), base.crc)
	x.indexed++
	deltas := slices.Concat(x.byOffset[base.offset], x.byID[id])
	delete(x.byID, id)
	for _, delta := range deltas {
		size, err := new(entryReader).deltaResultSize(bytes.NewReader(delta.object.data))
		if err != nil {
			return err
		}
		if x.room -= size; x.room < 0 {
			return ErrTooLarge
		}
		data, err := applyDelta(base.object.data, delta.object.data)
		if err != nil {
			return err
		}
		delta.object = rawObject{kind: base.object.kind, data: data}
		if err := x.resolve(delta); err != nil {
			return err
		}
	}
	return nil
}
