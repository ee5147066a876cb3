package odb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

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
