package odb

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// Pack is an open pack with its index. One on disk is self-contained. It is safe for
// concurrent use, and closes when its last holder releases it.
type Pack struct {
	Checksum ID
	Size     int64

	serial uint64
	// The content is in file, or else in data.
	file  *os.File
	data  []byte
	index index
	// thin says that some deltas have their bases in older packs.
	thin bool
	// order returns the places in the index, by their objects' offsets.
	order   func() []uint32
	holders atomic.Int64
	retired atomic.Bool
}

// serials number packs and repositories.
var serials atomic.Uint64

// PackPath is the path of a pack in dir, without its .pack or .idx ending.
func PackPath(dir string, checksum ID) string {
	return filepath.Join(dir, "pack-"+checksum.String())
}

func newPack(checksum ID, file *os.File, size int64, x index) *Pack {
	p := &Pack{Checksum: checksum, Size: size, serial: serials.Add(1), file: file, index: x}
	p.order = sync.OnceValue(p.sortByOffset)
	p.Retain()
	return p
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
	var trailer ID
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = file.ReadAt(trailer[:], size-int64(idSize))
	}
	p := newPack(checksum, file, size, x)
	if err != nil || trailer != checksum || x.packChecksum() != checksum {
		p.Release()
		return nil, fmt.Errorf("%w: %s.pack is cut short or does not match its index", ErrCorrupt, path)
	}
	return p, nil
}

// Objects counts them.
func (p *Pack) Objects() int { return p.index.count }

// InMemory reports whether the pack has no files.
func (p *Pack) InMemory() bool { return p.file == nil }

// IsThin reports whether only a store that has the older packs can read it. Such a pack is in memory.
func (p *Pack) IsThin() bool { return p.thin }

// Retain adds a holder.
func (p *Pack) Retain() { p.holders.Add(1) }

// Release drops a holder.
func (p *Pack) Release() {
	if p.holders.Add(-1) > 0 || p.InMemory() {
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

// Content reads the pack's bytes.
func (p *Pack) Content() *io.SectionReader { return p.from(0) }

func (p *Pack) from(offset int64) *io.SectionReader {
	if p.InMemory() {
		return io.NewSectionReader(bytes.NewReader(p.data), offset, p.Size-offset)
	}
	return io.NewSectionReader(p.file, offset, p.Size-offset)
}

// IDs yields the ids of the pack's objects in the order that reads them fastest.
func (p *Pack) IDs() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, i := range p.order() {
			if !yield(p.index.id(int(i))) {
				return
			}
		}
	}
}

func (p *Pack) sortByOffset() []uint32 {
	order := make([]uint32, p.index.count)
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, func(a, b uint32) int {
		return cmp.Compare(p.index.offset(int(a)), p.index.offset(int(b)))
	})
	return order
}

// placeAt finds the entry that starts at an offset, by its place in order.
func (p *Pack) placeAt(offset int64) (n int, found bool) {
	return slices.BinarySearchFunc(p.order(), offset, func(i uint32, offset int64) int { return cmp.Compare(p.index.offset(int(i)), offset) })
}

// endOf returns the offset at which the nth entry ends.
func (p *Pack) endOf(n int) int64 {
	if n+1 == p.index.count {
		return p.Size - int64(idSize)
	}
	return p.index.offset(int(p.order()[n+1]))
}

// CheckCovers fails unless packs hold every object that others hold.
func CheckCovers(packs, others []*Pack) error {
	for _, other := range others {
		for i := range other.index.count {
			if holder, _ := locate(packs, other.index.id(i)); holder == nil {
				return fmt.Errorf("object %s of pack %s is left out", other.index.id(i), other.Checksum)
			}
		}
	}
	return nil
}
