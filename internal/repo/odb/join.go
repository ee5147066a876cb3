package odb

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// Join makes one pack of the objects of several small ones. It copies each
// entry without inflating it, and takes a repeated object once.
func Join(packs ...*Pack) (*MadePack, error) {
	j := joiner{pack: newMadePack(), offsets: map[ID]int{}}
	for _, pack := range packs {
		if err := j.copy(pack); err != nil {
			return nil, fmt.Errorf("%w: pack %s: %w", ErrCorrupt, pack.Checksum, err)
		}
	}
	return j.pack.finish(), nil
}

type joiner struct {
	pack    *MadePack
	offsets map[ID]int
}

// copy makes no loop of deltas: an entry leans only on an earlier pack, or on
// its own as it did before.
func (j joiner) copy(from *Pack) error {
	data := make([]byte, from.Size-int64(idSize))
	if _, err := io.ReadFull(from.Content(), data); err != nil {
		return err
	}
	order, idAt := from.order(), make(map[int64]ID, from.index.count)
	for n, i := range order {
		id, start, end := from.index.id(int(i)), from.index.offset(int(i)), int64(len(data))
		if n+1 < len(order) {
			end = from.index.offset(int(order[n+1]))
		}
		if start >= end || end > int64(len(data)) || crc32.ChecksumIEEE(data[start:end]) != from.index.crc(int(i)) {
			return fmt.Errorf("object %s does not match its checksum", id)
		}
		idAt[start] = id
		if _, repeated := j.offsets[id]; !repeated {
			if err := j.copyEntry(id, data[start:end], func(distance int64) ID { return idAt[start-distance] }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j joiner) copyEntry(id ID, raw []byte, idBefore func(distance int64) ID) error {
	offset := len(j.pack.Data)
	if kindOf(raw[0]) == plumbing.OFSDeltaObject {
		rest := bytes.NewReader(raw)
		e, err := readHeader(rest)
		base, found := j.offsets[idBefore(e.baseDistance)]
		if err != nil || !found {
			return fmt.Errorf("%w: a delta has no base", errBadEntry)
		}
		j.pack.Data = appendDistance(appendHeader(j.pack.Data, e.kind, e.size), offset-base)
		raw = raw[len(raw)-rest.Len():]
	}
	j.pack.Data, j.offsets[id] = append(j.pack.Data, raw...), offset
	j.pack.note(id, offset)
	return nil
}

// appendDistance is the inverse of readDistance.
func appendDistance(to []byte, distance int) []byte {
	return append(appendHigher(to, distance>>7), byte(distance&0x7f))
}

func appendHigher(to []byte, higher int) []byte {
	if higher == 0 {
		return to
	}
	return append(appendHigher(to, (higher-1)>>7), byte((higher-1)&0x7f)|0x80)
}
