package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sort"

	"golang.org/x/sys/unix"
)

// The layout of a version 2 pack index.
const (
	idSize      = len(ID{})
	indexMagic  = "\xfftOc\x00\x00\x00\x02"
	fanoutEnd   = len(indexMagic) + 256*4
	largeOffset = 1 << 31
	// An index above this size is mapped, so that it costs no heap.
	mapThreshold = 256 << 10
)

// index is a pack's .idx file.
type index struct {
	data   []byte
	count  int
	mapped bool
}

func openIndex(path string) (x index, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return index{}, err
	}
	x.mapped = info.Size() > mapThreshold
	if x.mapped {
		x.data, err = mapFile(path, int(info.Size()))
	} else {
		x.data, err = os.ReadFile(path)
	}
	if err != nil {
		return index{}, err
	}
	if len(x.data) >= fanoutEnd && bytes.HasPrefix(x.data, []byte(indexMagic)) {
		x.count = x.fanout(255)
		if len(x.data) >= fanoutEnd+x.count*(idSize+8)+2*idSize {
			return x, nil
		}
	}
	x.close()
	return index{}, fmt.Errorf("%w: %s is no whole pack index", ErrCorrupt, path)
}

// indexEntry is an object of a pack that is small enough for memory.
type indexEntry struct {
	id          ID
	offset, crc uint32
}

// makeIndex sorts entries, and returns the index that git would write.
func makeIndex(entries []indexEntry, pack ID) index {
	slices.SortFunc(entries, func(a, b indexEntry) int { return bytes.Compare(a.id[:], b.id[:]) })
	data := append(make([]byte, 0, fanoutEnd+len(entries)*(idSize+8)+2*idSize), indexMagic...)
	below := 0
	for first := range 256 {
		for below < len(entries) && int(entries[below].id[0]) == first {
			below++
		}
		data = binary.BigEndian.AppendUint32(data, uint32(below))
	}
	for _, entry := range entries {
		data = append(data, entry.id[:]...)
	}
	for _, entry := range entries {
		data = binary.BigEndian.AppendUint32(data, entry.crc)
	}
	for _, entry := range entries {
		data = binary.BigEndian.AppendUint32(data, entry.offset)
	}
	data = append(data, pack[:]...)
	checksum := sha1.Sum(data)
	return index{data: append(data, checksum[:]...), count: len(entries)}
}

func mapFile(path string, size int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
}

func (x index) close() {
	if x.mapped {
		_ = unix.Munmap(x.data) // fails only on a range that is not mapped
	}
}

// fanout is the number of ids whose first byte is at most b.
func (x index) fanout(b int) int {
	if b < 0 {
		return 0
	}
	return int(binary.BigEndian.Uint32(x.data[len(indexMagic)+4*b:]))
}

func (x index) id(i int) ID { return ID(x.data[fanoutEnd+i*idSize:]) }

func (x index) crc(i int) uint32 {
	return binary.BigEndian.Uint32(x.data[fanoutEnd+x.count*idSize+4*i:])
}

func (x index) offset(i int) int64 {
	table := fanoutEnd + x.count*(idSize+4)
	small := binary.BigEndian.Uint32(x.data[table+4*i:])
	if small&largeOffset == 0 {
		return int64(small)
	}
	return int64(binary.BigEndian.Uint64(x.data[table+4*x.count+8*int(small&^largeOffset):]))
}

// search returns the position of the first id that is not below id.
func (x index) search(id ID) int {
	low, high := min(x.fanout(int(id[0])-1), x.count), min(x.fanout(int(id[0])), x.count)
	if low == high {
		return low
	}
	return low + sort.Search(high-low, func(i int) bool {
		return bytes.Compare(x.data[fanoutEnd+(low+i)*idSize:][:idSize], id[:]) >= 0
	})
}

func (x index) find(id ID) (offset int64, ok bool) {
	if i := x.search(id); i < x.count && x.id(i) == id {
		return x.offset(i), true
	}
	return 0, false
}

func (x index) packChecksum() ID { return ID(x.data[len(x.data)-2*idSize:]) }
