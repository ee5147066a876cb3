package odb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

const packHeaderSize = 12

var errBadEntry = errors.New("malformed pack entry")

// entry is the header of one object in a pack.
type entry struct {
	kind plumbing.ObjectType
	// size is that of the inflated data: for a delta, of its instructions.
	size int64
	// A delta names its base by distance or by id.
	baseDistance int64
	baseID       ID
}

// entryReader reads pack entries from a stream.
type entryReader struct {
	source   *bufio.Reader
	inflater io.ReadCloser
	permit   *permit
}

var entryReaders = sync.Pool{New: func() any { return &entryReader{source: bufio.NewReader(nil)} }}

func (r *entryReader) header() (entry, error) { return readHeader(r.source) }

func kindOf(firstByte byte) plumbing.ObjectType { return plumbing.ObjectType(firstByte >> 4 & 7) }

func readHeader(source flate.Reader) (entry, error) {
	b, err := source.ReadByte()
	if err != nil {
		return entry{}, err
	}
	e := entry{kind: kindOf(b), size: int64(b & 15)}
	if b&0x80 != 0 {
		high, err := readSize(source)
		if err != nil {
			return entry{}, err
		}
		e.size |= high << 4
	}
	switch e.kind {
	case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
	case plumbing.REFDeltaObject:
		_, err = io.ReadFull(source, e.baseID[:])
	case plumbing.OFSDeltaObject:
		e.baseDistance, err = readDistance(source)
	default:
		err = fmt.Errorf("%w: object type %d", errBadEntry, e.kind)
	}
	return e, err
}

// readSize reads a size, bounded so that sums and shifts of sizes cannot overflow.
func readSize(from io.ByteReader) (int64, error) {
	value, err := binary.ReadUvarint(from)
	if err == nil && value > math.MaxInt64>>8 {
		err = fmt.Errorf("%w: size %d", errBadEntry, value)
	}
	return int64(value), err
}

func readDistance(source io.ByteReader) (int64, error) {
	distance := int64(-1)
	for range 8 {
		b, err := source.ReadByte()
		if err != nil {
			return 0, err
		}
		distance = (distance+1)<<7 | int64(b&0x7f)
		if b&0x80 == 0 {
			return distance, nil
		}
	}
	return 0, fmt.Errorf("%w: delta offset", errBadEntry)
}

// data returns the inflated data of the entry whose header was just read.
func (r *entryReader) data() (_ io.Reader, err error) {
	if resetter, ok := r.inflater.(zlib.Resetter); ok {
		err = resetter.Reset(r.source, nil)
	} else {
		r.inflater, err = zlib.NewReader(r.source)
	}
	return r.inflater, err
}

// deltaResultSize reads the two sizes that start a delta and returns the second.
func deltaResultSize(delta io.Reader) (int64, error) {
	if _, err := readSize(byteReader{delta}); err != nil {
		return 0, err
	}
	return readSize(byteReader{delta})
}

type byteReader struct{ io.Reader }

func (r byteReader) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(r.Reader, b[:])
	return b[0], err
}
