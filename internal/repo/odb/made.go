package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"
)

// MadePack is a self-contained pack in memory.
type MadePack struct {
	Data    []byte
	entries []indexEntry
}

func newMadePack() *MadePack { return &MadePack{Data: []byte("PACK\x00\x00\x00\x02\x00\x00\x00\x00")} }

var deflaters = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return w
}}

func (p *MadePack) add(id ID, object rawObject) {
	offset := len(p.Data)
	p.Data = appendDeflated(appendHeader(p.Data, object.kind, int64(len(object.data))), object.data)
	p.note(id, offset)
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

func appendDeflated(to, data []byte) []byte {
	buffer := bytes.NewBuffer(to)
	w := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(w)
	w.Reset(buffer)
	_, _ = w.Write(data) // a buffer does not fail
	_ = w.Close()
	return buffer.Bytes()
}

// Open returns the pack for reading. It has no files until it is moved.
func (p *MadePack) Open() *Pack {
	pack := newPack(p.Checksum(), nil, int64(len(p.Data)), makeIndex(p.entries, p.Checksum()))
	pack.data = p.Data
	return pack
}

// Save writes the pack and its index into dir, and opens them.
func (p *MadePack) Save(dir string) (*Pack, error) { return p.Open().MoveTo(dir) }

// IsEmpty reports whether the pack has no objects.
func (p *MadePack) IsEmpty() bool { return len(p.entries) == 0 }

// Checksum is the pack's trailer.
func (p *MadePack) Checksum() ID { return ID(p.Data[len(p.Data)-idSize:]) }
