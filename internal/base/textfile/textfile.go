// Package textfile is the one place where a file's bytes become text, for
// documents, tokens, keys and configuration alike. It never guesses an encoding.
// It is linked into the sandbox's helper, so it stays clear of package net.
package textfile

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads data as UTF-8, or as UTF-16 if it starts with that byte order
// mark. It drops the mark, and leaves line endings alone.
//
// ok is false for a binary file, which is one with a NUL, for any other encoding,
// and for UTF-16 with half a character. The bytes at fault, or U+FFFD for that half,
// are then in text, so that a caller can tell where they are, but text is not fit to be shown.
func Decode(data []byte) (text string, ok bool) {
	// Neither decoder fails: one copies, and the other puts U+FFFD for half a character.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text = string(decoded)
	return text, utf8.ValidString(text) && !strings.Contains(text, "\x00") && !isBrokenUTF16(data)
}

// isBrokenUTF16 reports whether data has the mark of UTF-16, and an odd length or a
// lone surrogate. Appending UTF-8 to a UTF-16 file can leave it so.
func isBrokenUTF16(data []byte) bool {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		order = binary.BigEndian
	default:
		return false
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return len(data)%2 != 0 || !slices.Equal(units, utf16.Encode(utf16.Decode(units)))
}

// UTF8 decodes data for a parser that judges it, such as that of PEM, of an SSH
// key or of JSON. Those pass over a comment in another encoding, and refuse the rest.
func UTF8(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	text, _ := Decode(data)
	return []byte(text)
}

// ReadFile is os.ReadFile followed by UTF8.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return UTF8(data), err
}

// A CRLF file that is converted once more has two carriage returns.
var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// WithLF returns text with LF line endings, and without byte order marks at its start.
func WithLF(text string) string { return lineEndings.Replace(strings.TrimLeft(text, "\ufeff")) }
