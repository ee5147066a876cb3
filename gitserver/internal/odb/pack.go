package odb

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// Pack is an open, self-contained pack with its index. It is safe for
// concurrent use, and closes when its last holder releases it.
type Pack struct {
	Checksum ID
	Size     int64

	serial  uint64
	file    *os.File
	index   index
	holders atomic.Int64
	retired atomic.Bool
}

var packSerial atomic.Uint64

// PackPath is the path of a pack in dir, without its .pack or .idx ending.
func PackPath(dir string, checksum ID) string {
	return filepath.Join(dir, "pack-"+checksum.String())
}

// OpenPack opens a pack in dir and checks that it and its index are whole.
func OpenPack(dir string, checksum ID) (*Pack, error) {
	path := PackPath(dir, checksum)
	x, err := openIndex(path + ".idx")
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path + ".pack")
	if err != nil {
		x.close()
		return nil, err
	}
	p := &Pack{Checksum: checksum, serial: packSerial.Add(1), file: file, index: x}
	p.Retain()
	var trailer ID
	if p.Size, err = file.Seek(0, io.SeekEnd); err == nil {
		_, err = file.ReadAt(trailer[:], p.Size-int64(idSize))
	}
	if err != nil || trailer != checksum || x.packChecksum() != checksum {
		p.Release()
		return nil, fmt.Errorf("%w: %s.pack is cut short or does not match its index", ErrCorrupt, path)
	}
	return p, nil
}

// Retain adds a holder.
func (p *Pack) Retain() { p.holders.Add(1) }

// Release drops a holder.
func (p *Pack) Release() {
	if p.holders.Add(-1) > 0 {
		return
	}
	if p.retired.Load() {
		// The same pack may have been pushed again since, as another file.
		ours, _ := p.file.Stat()
		if present, err := os.Stat(p.file.Name()); err == nil && os.SameFile(ours, present) {
			_ = os.Remove(p.file.Name()) // a leftover goes when the copy is next opened
		}
	}
	_ = p.file.Close()
	p.index.close()
}

// Retire hides the pack from new git processes. Its data goes with its last
// holder, because a running process may be about to open it.
func (p *Pack) Retire() error {
	p.retired.Store(true)
	return os.Remove(PackPath(filepath.Dir(p.file.Name()), p.Checksum) + ".idx")
}

// Content reads the pack's bytes.
func (p *Pack) Content() *io.SectionReader { return io.NewSectionReader(p.file, 0, p.Size) }

// IDs yields the ids of the pack's objects in the order that reads them fastest.
func (p *Pack) IDs() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		order := make([]uint32, p.index.count)
		for i := range order {
			order[i] = uint32(i)
		}
		slices.SortFunc(order, func(a, b uint32) int {
			return cmp.Compare(p.index.offset(int(a)), p.index.offset(int(b)))
		})
		for _, i := range order {
			if !yield(p.index.id(int(i))) {
				return
			}
		}
	}
}

// seek positions r at the data of the entry at offset, and for a delta also
// returns the offset of its base.
func (p *Pack) seek(r *entryReader, offset int64) (e entry, base int64, err error) {
	r.source.Reset(io.NewSectionReader(p.file, offset, p.Size-offset))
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
	return r.deltaResultSize(delta)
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

var errDeltaLoop = fmt.Errorf("%w: a delta chain loops", errBadEntry)

// read inflates an object, starting from the nearest cached base.
func (p *Pack) read(r *entryReader, cache *Cache, offset int64) (rawObject, error) {
	var deltas []int64
	object, cached := cache.get(p, offset)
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
			cache.add(p, offset, object)
			break
		}
		if len(deltas) == p.index.count {
			return rawObject{}, errDeltaLoop
		}
		deltas, offset = append(deltas, offset), base
		object, cached = cache.get(p, offset)
	}
	for _, offset := range slices.Backward(deltas) {
		var err error
		if object.data, err = p.patch(r, object.data, offset); err != nil {
			return rawObject{}, err
		}
		cache.add(p, offset, object)
	}
	return object, nil
}

func (p *Pack) patch(r *entryReader, base []byte, offset int64) ([]byte, error) {
	if size, err := p.size(r, offset); err != nil || size > MaxObjectBytes {
		return nil, cmp.Or(err, ErrTooLarge)
	}
	e, _, err := p.seek(r, offset)
	if err != nil {
		return nil, err
	}
	delta, err := inflate(r, e)
	if err != nil {
		return nil, err
	}
	result, err := packfile.PatchDelta(base, delta)
	if err != nil {
		// index-pack took this delta, so it is only a form that go-git lacks,
		// such as one with an empty base.
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return result, nil
}

func inflate(r *entryReader, e entry) ([]byte, error) {
	if e.size > MaxObjectBytes {
		return nil, ErrTooLarge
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
	if _, err := (byteReader{stream}).ReadByte(); err != io.EOF {
		return nil, cmp.Or(err, errBadEntry)
	}
	return data, nil
}
