package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/klauspost/compress/zlib"
)

// MadePack is a pack of objects that were made in memory.
type MadePack struct {
	Data  []byte
	index idxfile.Writer
}

// PackMade packs the made objects that the commits reach and no pack holds.
func (s *Store) PackMade(commits ...ID) (*MadePack, error) {
	ids, err := s.unpacked(commits)
	if err != nil {
		return nil, err
	}
	pack := &MadePack{}
	buffer := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(ids))))
	for _, id := range ids {
		offset := buffer.Len()
		writeEntry(buffer, s.made[id])
		s.cache.add(s.shared.key(id), s.made[id]) // the next landing reads it
		pack.index.Add(id, uint64(offset), crc32.ChecksumIEEE(buffer.Bytes()[offset:]))
	}
	checksum := ID(sha1.Sum(buffer.Bytes()))
	pack.Data = append(buffer.Bytes(), checksum[:]...)
	return pack, pack.index.OnFooter(checksum)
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
				if entry.Mode != filemode.Submodule {
					queue = append(queue, entry.Hash)
				}
			}
		}
	}
	return found, nil
}

var deflaters = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return w
}}

func writeEntry(to *bytes.Buffer, object rawObject) {
	size := uint64(len(object.data))
	header := []byte{byte(object.kind)<<4 | byte(size&15)}
	if size>>4 > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, size>>4)
	}
	to.Write(header)
	w := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(w)
	w.Reset(to)
	_, _ = w.Write(object.data) // a buffer does not fail
	_ = w.Close()
}

// Save writes the pack and its index into dir, and opens them.
func (p *MadePack) Save(dir string) (*Pack, error) {
	entries, err := p.index.Index()
	if err != nil {
		return nil, fmt.Errorf("index pack: %w", err)
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(entries); err != nil {
		return nil, fmt.Errorf("index pack: %w", err)
	}
	path := PackPath(dir, p.Checksum())
	if err := errors.Join(os.WriteFile(path+".pack", p.Data, 0o600), os.WriteFile(path+".idx", encoded.Bytes(), 0o600)); err != nil {
		return nil, err
	}
	return OpenPack(dir, p.Checksum())
}

// IsEmpty reports whether the pack has no objects.
func (p *MadePack) IsEmpty() bool { return len(p.Data) == packHeaderSize+idSize }

// Checksum is the pack's trailer.
func (p *MadePack) Checksum() ID { return ID(p.Data[len(p.Data)-idSize:]) }
