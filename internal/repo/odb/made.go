package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/klauspost/compress/zlib"
)

// MadePack is a pack in memory. It is self-contained, unless it says that it is thin.
type MadePack struct {
	Data    []byte
	entries []indexEntry
	thin    bool
}

// packMagic precedes the count of objects.
const packMagic = "PACK\x00\x00\x00\x02"

func newMadePack() *MadePack { return &MadePack{Data: []byte(packMagic + "\x00\x00\x00\x00")} }

func deflatersAt(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		w, _ := zlib.NewWriterLevel(nil, level) // the level is valid
		return w
	}}
}

var deflaters, storers = deflatersAt(zlib.BestSpeed), deflatersAt(zlib.NoCompression)

// minDeflated is the size under which compression saves less than its tables cost.
const minDeflated = 128

func (p *MadePack) add(id ID, object rawObject) {
	offset := len(p.Data)
	p.Data = appendWhole(p.Data, object, deflaters)
	p.note(id, offset)
}

func appendWhole(to []byte, object rawObject, writers *sync.Pool) []byte {
	return appendDeflated(appendHeader(to, object.kind, int64(len(object.data))), object.data, writers)
}

// note indexes the entry that runs from offset to the end.
func (p *MadePack) note(id ID, offset int) {
	p.entries = append(p.entries, indexEntry{id: id, offset: uint32(offset), crc: crc32.ChecksumIEEE(p.Data[offset:])})
}

func (p *MadePack) finish() *MadePack {
	binary.BigEndian.PutUint32(p.Data[packHeaderSize-4:], uint32(len(p.entries)))
	checksum := sha1.Sum(p.Data)
	p.Data = append(p.Data, checksum[:]...)
	return p
}

func appendHeader(to []byte, kind plumbing.ObjectType, size int64) []byte {
	first := byte(kind)<<4 | byte(size&15)
	if size>>4 == 0 {
		return append(to, first)
	}
	return binary.AppendUvarint(append(to, first|0x80), uint64(size>>4))
}

func appendDeflated(to, data []byte, writers *sync.Pool) []byte {
	if len(data) < minDeflated {
		writers = storers
	}
	buffer := bytes.NewBuffer(to)
	w := writers.Get().(*zlib.Writer)
	defer writers.Put(w)
	w.Reset(buffer)
	_, _ = w.Write(data) // a buffer does not fail
	_ = w.Close()
	return buffer.Bytes()
}

// Open returns the pack for reading. It has no files until it is moved.
func (p *MadePack) Open() *Pack {
	pack := newPack(p.Checksum(), nil, int64(len(p.Data)), makeIndex(p.entries, p.Checksum()))
	pack.data, pack.thin = p.Data, p.thin
	return pack
}

// Save writes the pack and its index into dir, and opens them.
func (p *MadePack) Save(dir string) (*Pack, error) { return p.Open().MoveTo(dir) }

// IsEmpty reports whether the pack has no objects.
func (p *MadePack) IsEmpty() bool { return len(p.entries) == 0 }

// Checksum is the pack's trailer.
func (p *MadePack) Checksum() ID { return ID(p.Data[len(p.Data)-idSize:]) }

// PackMade packs the made objects that the commits reach and no pack holds.
func (s *Store) PackMade(commits ...ID) (*MadePack, error) {
	ids, err := s.unpacked(commits)
	if err != nil {
		return nil, err
	}
	return s.pack(ids), nil
}

func (s *Store) pack(made []ID) *MadePack {
	pack := newMadePack()
	for _, id := range made {
		pack.add(id, s.made[id])
		s.cache.add(s.shared.key(id), s.made[id]) // the rules or the next landing read it
	}
	return pack.finish()
}

func (s *Store) unpacked(roots []ID) ([]ID, error) {
	var found []ID
	seen := map[ID]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		object, made := s.made[id]
		if !made || seen[id] || s.isPacked(id) {
			continue
		}
		seen[id] = true
		found = append(found, id)
		switch object.kind {
		case plumbing.CommitObject:
			tree, parents, err := s.Links(id)
			if err != nil {
				return nil, err
			}
			queue = append(append(queue, tree), parents...)
		case plumbing.TreeObject:
			entries, err := s.Tree(id)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if _, made := s.made[entry.Hash]; made && entry.Mode != filemode.Submodule {
					queue = append(queue, entry.Hash)
				}
			}
		}
	}
	return found, nil
}
