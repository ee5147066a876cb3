package odb

import (
	"encoding/binary"
	"fmt"
)

var errBadDelta = fmt.Errorf("%w: a delta does not fit its base", errBadEntry)

// applyDelta must take every delta that git takes, or one push could store an
// object that the server cannot read. go-git's refuses an empty base.
func applyDelta(base, delta []byte) ([]byte, error) {
	var sizes [2]uint64
	for i := range sizes {
		size, length := binary.Uvarint(delta)
		if length <= 0 {
			return nil, errBadDelta
		}
		sizes[i], delta = size, delta[length:]
	}
	if sizes[1] > MaxObjectBytes {
		return nil, ErrTooLarge
	}
	result := make([]byte, 0, sizes[1])
	for len(delta) > 0 {
		var piece []byte
		piece, delta = nextPiece(base, delta)
		if len(piece) == 0 || len(piece) > cap(result)-len(result) {
			return nil, errBadDelta
		}
		result = append(result, piece...)
	}
	if sizes[0] != uint64(len(base)) || len(result) != cap(result) {
		return nil, errBadDelta
	}
	return result, nil
}

// nextPiece reads one instruction. The piece is empty if it is malformed.
func nextPiece(base, delta []byte) (piece, rest []byte) {
	opcode, rest := int(delta[0]), delta[1:]
	if opcode&0x80 == 0 {
		if opcode > len(rest) {
			return nil, nil
		}
		return rest[:opcode], rest[opcode:]
	}
	// Each low bit says that one byte follows: four of offset, three of size.
	var fields uint64
	for i := range 7 {
		if opcode&(1<<i) == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		fields, rest = fields|uint64(rest[0])<<(8*i), rest[1:]
	}
	offset, size := fields&0xffffffff, fields>>32
	if size == 0 {
		size = 0x10000
	}
	if offset+size > uint64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+size], rest
}
