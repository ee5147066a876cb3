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

// PackBounds are checked while a pack streams past.
type PackBounds struct {
	Objects       int
	InflatedBytes int64
}

var (
	// ErrTooManyObjects and ErrInflatesTooFar name the bound that a pack broke.
	ErrTooManyObjects = errors.New("the pack has too many objects")
	ErrInflatesTooFar = errors.New("the pack inflates too far")
)

// PackStats describes a pack that passed.
type PackStats struct {
	Objects int
	// Largest is the size of the largest object.
	Largest int64
}

var scanners = sync.Pool{New: func() any { return &entryReader{source: bufio.NewReaderSize(nil, 64<<10)} }}

// ScanPack reads one pack to its end in constant memory. It counts what the
// deltas would build, so a pack that inflates hugely is caught before git
// spends anything on it. Checking the objects themselves is left to git.
func ScanPack(pack io.Reader, bounds PackBounds) (PackStats, error) {
	r := scanners.Get().(*entryReader)
	defer scanners.Put(r)
	r.source.Reset(pack)
	defer r.source.Reset(nil)
	var header [packHeaderSize]byte
	if _, err := io.ReadFull(r.source, header[:]); err != nil {
		return PackStats{}, err
	}
	if string(header[:4]) != "PACK" {
		return PackStats{}, errors.New("the data is no pack")
	}
	stats := PackStats{Objects: int(binary.BigEndian.Uint32(header[8:]))}
	if stats.Objects > bounds.Objects {
		return stats, ErrTooManyObjects
	}
	budget := bounds.InflatedBytes
	for range stats.Objects {
		size, err := r.skip(budget)
		if err != nil {
			return stats, err
		}
		budget -= size
		stats.Largest = max(stats.Largest, size)
	}
	_, err := r.source.Discard(idSize)
	return stats, err
}

// skip passes over one entry and returns the bytes that it inflates to.
func (r *entryReader) skip(budget int64) (int64, error) {
	e, err := r.header()
	if err != nil {
		return 0, err
	}
	stream, err := r.data()
	if err != nil {
		return 0, err
	}
	data := &io.LimitedReader{R: stream, N: e.size + 1}
	size := e.size
	if e.kind.IsDelta() {
		result, err := deltaResultSize(data)
		if err != nil {
			return 0, err
		}
		size = max(size, result)
	}
	if size > budget {
		return 0, ErrInflatesTooFar
	}
	if _, err := io.Copy(io.Discard, data); err != nil {
		return 0, err
	}
	if data.N != 1 {
		return 0, fmt.Errorf("%w: an object is not the size that it claims", errBadEntry)
	}
	return size, nil
}
