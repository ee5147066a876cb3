package odb

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	// maxDepth bounds the chains of deltas that a join makes, as git's default does.
	maxDepth = 50
	// wideBytes is the size from which a tree is worth some work to keep it a delta.
	wideBytes = 32 << 10
	// maxAnchors is how many whole wide trees are tried as a base. A shelf has a few wide folders.
	maxAnchors = 6
	// maxMergedBytes bounds what Merge holds in memory.
	maxMergedBytes = 32 << 20
)

// Join makes one self-contained pack of some that the store can read, the oldest first. It copies
// entries without inflating them, and takes a repeated object once. The bases that thin packs lack are
// added uncompressed, since the next Merge drops most of them. For more than one pack, it fails with
// ErrTooLarge if those bases are too many to hold at once.
func (s *Store) Join(packs ...*Pack) (*MadePack, error) {
	if len(packs) == 1 {
		return s.join(packs, false, math.MaxInt32) // maxThinRead bounds the bases of one
	}
	return s.join(packs, false, maxMergedBytes/2)
}

// Merge is Join for a pack that is to last. It fails with ErrUnreadable if that is work for git.
func (s *Store) Merge(packs ...*Pack) (*MadePack, error) { return s.join(packs, true, maxMergedBytes) }

func (s *Store) join(packs []*Pack, lasting bool, maxBytes int) (*MadePack, error) {
	pack := newMadePack()
	if spare, ok := spareData.Get().(*[]byte); ok {
		pack.Data = append((*spare)[:0], pack.Data...)
	}
	j := s.newJoiner(packs, func(id ID, made []byte, copied extent) error {
		offset := len(pack.Data)
		if offset+len(made)+len(copied.data) > maxBytes {
			return ErrTooLarge
		}
		if more := len(made) + len(copied.data); more > cap(pack.Data)-offset {
			pack.Data = slices.Grow(pack.Data, 2*more+offset) // append would copy a large one many times over
		}
		pack.Data = append(append(pack.Data, made...), copied.data...)
		pack.note(id, offset)
		return nil
	})
	j.lasting = lasting
	if err := j.run(); err != nil {
		return nil, err
	}
	return pack.finish(), nil
}

// spareData is from joined packs, which are large beside the push that they hold, and soon on disk.
var spareData sync.Pool

// Recycle lets the next join have the pack's memory. Neither it nor what Open returned may be read again.
func (p *MadePack) Recycle() {
	data := p.Data
	p.Data = nil
	spareData.Put(&data)
}

// extent is some bytes of a pack. The data is valid until that pack's next read.
type extent struct {
	pack   *Pack
	offset int64
	data   []byte
}

// joiner writes entries of packs anew, each after its base.
type joiner struct {
	*Store
	packs   []*Pack
	windows map[*Pack]*window
	// emit takes an entry, which is the made bytes and then the copied ones. It must keep neither.
	emit func(id ID, made []byte, copied extent) error
	size int64

	placed map[ID]placement
	// selective leaves out the objects that placed lacks from the start, and all work that only saves room.
	selective bool
	// lasting compresses what Join did not.
	lasting bool
	// anchors are the last wide trees that went in whole.
	anchors []anchor
	header  bytes.Reader
}

type anchor struct {
	id   ID
	size int
}

// placement is zero for an object that has yet to be written.
type placement struct {
	offset int64
	depth  int32
	// waiting is set while its base is being written.
	waiting bool
}

func (s *Store) newJoiner(packs []*Pack, emit func(ID, []byte, extent) error) *joiner {
	return &joiner{Store: s, packs: packs, windows: map[*Pack]*window{}, emit: emit, size: packHeaderSize, placed: map[ID]placement{}}
}

func (j *joiner) run() error {
	for _, pack := range j.packs {
		for n, i := range pack.order() {
			if at, known := j.placed[pack.index.id(int(i))]; at.offset > 0 || j.selective && !known {
				continue
			}
			if err := j.copy(pack, n); err != nil {
				return err
			}
		}
		delete(j.windows, pack)
	}
	return nil
}

// read returns the nth entry of a pack, its header, and that header's length.
func (j *joiner) read(pack *Pack, n int) (raw extent, e entry, length int, err error) {
	if j.windows[pack] == nil {
		j.windows[pack] = &window{pack: pack}
	}
	i := int(pack.order()[n])
	raw, err = j.windows[pack].read(pack.index.offset(i), pack.endOf(n))
	switch {
	case errors.Is(err, ErrTooLarge):
		return raw, e, 0, err
	case err == nil && crc32.ChecksumIEEE(raw.data) != pack.index.crc(i):
		err = errors.New("it does not match its checksum")
	case err == nil:
		j.header.Reset(raw.data)
		e, err = readHeader(&j.header)
	}
	if err == nil && e.kind == plumbing.OFSDeltaObject {
		base, found := pack.placeAt(raw.offset - e.baseDistance)
		if !found {
			err = fmt.Errorf("%w: a delta has no base", errBadEntry)
		} else {
			e.baseID = pack.index.id(int(pack.order()[base]))
		}
	}
	if err != nil {
		err = fmt.Errorf("%w: object %s of pack %s: %w", ErrCorrupt, pack.index.id(i), pack.Checksum, err)
	}
	return raw, e, len(raw.data) - j.header.Len(), err
}

func (j *joiner) copy(pack *Pack, n int) error {
	id := pack.index.id(int(pack.order()[n]))
	raw, e, length, err := j.read(pack, n)
	if err != nil {
		return err
	}
	if !e.kind.IsDelta() {
		return j.copyWhole(id, e, raw)
	}
	base, known := j.placed[e.baseID]
	if base.offset == 0 && !base.waiting && (known || !j.selective) {
		j.placed[id] = placement{waiting: true}
		if err := j.place(e.baseID); err != nil {
			return err
		}
		return j.copy(pack, n)
	}
	// Two packs may each have one object as a delta of the other.
	if base.offset == 0 || base.depth >= maxDepth && !j.selective {
		return j.rewrite(id)
	}
	if e.baseDistance == j.size-base.offset {
		return j.write(id, base.depth+1, nil, raw)
	}
	raw.offset, raw.data = raw.offset+int64(length), raw.data[length:]
	return j.write(id, base.depth+1, j.deltaHeader(e.size, base), raw)
}

func (j *joiner) copyWhole(id ID, e entry, raw extent) error {
	isCompressed := int64(len(raw.data)) < e.size || e.size < minDeflated
	switch {
	case j.selective || e.size > maxThinObject:
	case j.lasting && !isCompressed:
		return j.rewrite(id)
	case e.kind == plumbing.TreeObject && e.size >= wideBytes:
		if done, err := j.writeByAnchor(id); done || err != nil {
			return err
		}
	}
	return j.write(id, 0, nil, raw)
}

// place writes a base that no earlier entry was.
func (j *joiner) place(id ID) error {
	pack, offset := locate(j.packs, id)
	if pack == nil {
		return j.rewrite(id)
	}
	n, _ := pack.placeAt(offset)
	return j.copy(pack, n)
}

// rewrite writes an object whose entry cannot be copied.
func (j *joiner) rewrite(id ID) error {
	object, err := j.object(id)
	if err != nil {
		return err
	}
	if object.kind == plumbing.TreeObject && len(object.data) >= wideBytes && len(object.data) <= maxThinObject {
		if done, err := j.writeByAnchor(id); done || err != nil {
			return err
		}
	}
	writers := storers
	if j.lasting || j.selective {
		writers = deflaters
	}
	buffer := entryBuffers.Get().(*[]byte)
	defer entryBuffers.Put(buffer)
	*buffer = appendWhole((*buffer)[:0], object, writers)
	return j.write(id, 0, *buffer, extent{})
}

var entryBuffers = sync.Pool{New: func() any { return new([]byte) }}

// writeByAnchor writes a wide tree as a delta of an anchor. If none is near, the tree becomes one, and must go in whole.
func (j *joiner) writeByAnchor(id ID) (done bool, _ error) {
	listing, err := j.Listing(id)
	if err != nil {
		return false, err
	}
	limit := len(listing.data) / 16
	for _, anchor := range slices.Backward(j.anchors) {
		if max(anchor.size-len(listing.data), len(listing.data)-anchor.size) > limit {
			continue
		}
		delta, err := j.delta(id, anchor.id, limit)
		if err != nil {
			return false, err
		}
		if delta != nil {
			return true, j.write(id, 1, appendDeflated(j.deltaHeader(int64(len(delta)), j.placed[anchor.id]), delta, deflaters), extent{})
		}
	}
	j.anchors = append(j.anchors[max(len(j.anchors)+1-maxAnchors, 0):], anchor{id, len(listing.data)})
	return false, nil
}

func (j *joiner) deltaHeader(size int64, base placement) []byte {
	return appendDistance(appendHeader(make([]byte, 0, 16), plumbing.OFSDeltaObject, size), j.size-base.offset)
}

func (j *joiner) write(id ID, depth int32, made []byte, copied extent) error {
	j.placed[id] = placement{offset: j.size, depth: depth}
	j.size += int64(len(made) + len(copied.data))
	return j.emit(id, made, copied)
}

// appendDistance is the inverse of readDistance.
func appendDistance(to []byte, distance int64) []byte {
	return append(appendHigher(to, distance>>7), byte(distance&0x7f))
}

func appendHigher(to []byte, higher int64) []byte {
	if higher == 0 {
		return to
	}
	return append(appendHigher(to, (higher-1)>>7), byte((higher-1)&0x7f)|0x80)
}

// window reads a pack's entries with one system call for many.
type window struct {
	pack   *Pack
	offset int64
	data   []byte
}

func (w *window) read(from, to int64) (extent, error) {
	const ahead = 32 << 10
	switch {
	case from >= to || to > w.pack.Size:
		return extent{}, errBadEntry
	case w.pack.InMemory():
		return extent{w.pack, from, w.pack.data[from:to]}, nil
	case to-from > MaxObjectBytes:
		return extent{}, ErrTooLarge
	case from < w.offset || to > w.offset+int64(len(w.data)):
		size := int(min(max(to-from, ahead), w.pack.Size-from))
		w.offset, w.data = from, slices.Grow(w.data[:0], size)[:size]
		if _, err := w.pack.file.ReadAt(w.data, from); err != nil {
			w.data = nil
			return extent{}, err
		}
	}
	return extent{w.pack, from, w.data[from-w.offset : to-w.offset]}, nil
}
