package odb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

var errBadDelta = fmt.Errorf("%w: a delta does not fit its base", errBadEntry)

// cutSizes reads the sizes of the base and the result, with which a delta starts.
func cutSizes(delta []byte) (base, result uint64, instructions []byte, ok bool) {
	base, first := binary.Uvarint(delta)
	result, second := binary.Uvarint(delta[max(first, 0):])
	if first <= 0 || second <= 0 {
		return 0, 0, nil, false
	}
	return base, result, delta[first+second:], true
}

// instruction inserts its literal, or else copies from the base. The size is zero if it is malformed.
type instruction struct {
	literal      []byte
	offset, size int
}

func cutInstruction(delta []byte, baseSize int) (_ instruction, rest []byte) {
	opcode, rest := int(delta[0]), delta[1:]
	if opcode&0x80 == 0 {
		if opcode > len(rest) {
			return instruction{}, nil
		}
		return instruction{literal: rest[:opcode], size: opcode}, rest[opcode:]
	}
	// Each low bit says that one byte follows: four of offset, three of size.
	var fields uint64
	for i := range 7 {
		if opcode&(1<<i) == 0 {
			continue
		}
		if len(rest) == 0 {
			return instruction{}, nil
		}
		fields, rest = fields|uint64(rest[0])<<(8*i), rest[1:]
	}
	offset, size := fields&0xffffffff, cmp.Or(fields>>32, maxCopy)
	if offset+size > uint64(baseSize) {
		return instruction{}, nil
	}
	return instruction{offset: int(offset), size: int(size)}, rest
}

func (in instruction) bytes(base []byte) []byte {
	if in.literal != nil {
		return in.literal
	}
	return base[in.offset : in.offset+in.size]
}

// applyDelta must take every delta that git takes, or one push could store an
// object that the server cannot read. go-git's refuses an empty base.
func applyDelta(base, delta []byte) ([]byte, error) {
	baseSize, size, delta, ok := cutSizes(delta)
	if !ok {
		return nil, errBadDelta
	}
	if size > MaxObjectBytes {
		return nil, ErrTooLarge
	}
	result := make([]byte, 0, size)
	for len(delta) > 0 {
		var next instruction
		if next, delta = cutInstruction(delta, len(base)); next.size == 0 || next.size > cap(result)-len(result) {
			return nil, errBadDelta
		}
		result = append(result, next.bytes(base)...)
	}
	if baseSize != uint64(len(base)) || len(result) != cap(result) {
		return nil, errBadDelta
	}
	return result, nil
}

// rebuilds reports whether applyDelta would give want, without making it.
func rebuilds(base, delta, want []byte) bool {
	baseSize, size, delta, ok := cutSizes(delta)
	ok = ok && baseSize == uint64(len(base)) && size == uint64(len(want))
	for ok && len(delta) > 0 {
		var next instruction
		next, delta = cutInstruction(delta, len(base))
		want, ok = bytes.CutPrefix(want, next.bytes(base))
		ok = ok && next.size > 0
	}
	return ok && len(want) == 0
}

// rope is an object in pieces of its base and of deltas. A chain of small deltas to a
// large object is applied in this form, and only its last result is copied together.
type rope struct {
	pieces [][]byte
	// ends has the object's length up to the end of each piece.
	ends []int
}

// maxPieces bounds a rope's memory.
const maxPieces = 2048

func ropeOf(data []byte) rope { return rope{pieces: [][]byte{data}, ends: []int{len(data)}} }

func (r *rope) size() int {
	if len(r.ends) == 0 {
		return 0
	}
	return r.ends[len(r.ends)-1]
}

func (r *rope) add(piece []byte) {
	r.pieces, r.ends = append(r.pieces, piece), append(r.ends, r.size()+len(piece))
}

// flatten makes the rope one piece.
func (r *rope) flatten(kind plumbing.ObjectType) rawObject {
	if len(r.pieces) != 1 {
		*r = ropeOf(bytes.Join(r.pieces, nil))
	}
	return rawObject{kind: kind, data: r.pieces[0]}
}

// patch leaves to applyDelta what is malformed, or is in too many pieces.
func (r *rope) patch(delta []byte) (next rope, ok bool) {
	baseSize, size, delta, ok := cutSizes(delta)
	next = rope{pieces: make([][]byte, 0, len(r.pieces)+8), ends: make([]int, 0, len(r.pieces)+8)}
	for ok && len(delta) > 0 {
		var in instruction
		in, delta = cutInstruction(delta, r.size())
		if in.literal != nil {
			next.add(in.literal)
		} else {
			next.copy(r, in.offset, in.offset+in.size)
		}
		ok = in.size > 0 && len(next.pieces) <= maxPieces
	}
	return next, ok && baseSize == uint64(r.size()) && size == uint64(next.size())
}

func (r *rope) copy(base *rope, from, to int) {
	for i, _ := slices.BinarySearch(base.ends, from+1); from < to; i++ {
		start, end := base.ends[i]-len(base.pieces[i]), min(base.ends[i], to)
		r.add(base.pieces[i][from-start : end-start])
		from = end
	}
}

// The most that one instruction copies, as git writes it, and inserts.
const maxCopy, maxInsert = 1 << 16, 127

func startDelta(base, result []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(len(result)))
}

func appendCopy(delta []byte, offset, size int) []byte {
	for ; size > 0; offset, size = offset+maxCopy, size-maxCopy {
		opcode := len(delta)
		delta = append(delta, 0x80)
		for i, fields := 0, uint64(offset)|uint64(min(size, maxCopy)%maxCopy)<<32; fields > 0; i, fields = i+1, fields>>8 {
			if b := byte(fields); b != 0 {
				delta[opcode] |= 1 << i
				delta = append(delta, b)
			}
		}
	}
	return delta
}

func appendInsert(delta, data []byte) []byte {
	for literal := range slices.Chunk(data, maxInsert) {
		delta = append(append(delta, byte(len(literal))), literal...)
	}
	return delta
}

// treeDelta copies the entries that stay. It gives up with nil beyond limit bytes.
func treeDelta(from, to Listing, limit int) []byte {
	delta := startDelta(from.data, to.data)
	for to.Len() > 0 {
		if len(delta) > limit {
			return nil
		}
		if shared := sharedEntries(from, to); shared > 0 {
			delta = appendCopy(delta, int(from.starts[0]), len(from.span(0, shared)))
			from, to = from.from(shared), to.from(shared)
			continue
		}
		if from.Len() > 0 && from.key(0).compare(to.key(0)) < 0 {
			// The base may be another folder, with thousands of entries to pass.
			next, _ := from.search(to.key(0))
			from = from.from(next)
			continue
		}
		delta, to = appendInsert(delta, to.span(0, 1)), to.from(1)
	}
	return delta
}

// textDelta needs no search for the usual edit, which is in one place. In a short text, one saves little.
func textDelta(from, to []byte) []byte {
	const block, largestEdit, leastSearched = 32, 512, 4 << 10
	start, end := sharedBytes(from, to), 0
	for start+end+block <= min(len(from), len(to)) && bytes.Equal(from[len(from)-end-block:len(from)-end], to[len(to)-end-block:len(to)-end]) {
		end += block
	}
	edit := to[start : len(to)-end]
	if len(edit) > largestEdit && len(to) >= leastSearched {
		return packfile.DiffDelta(from, to)
	}
	return appendCopy(appendInsert(appendCopy(startDelta(from, to), 0, start), edit), len(from)-end, end)
}
