// Package textfile is the one place where a file's bytes become text, for
// documents, tokens, keys and configuration alike. It never guesses an encoding.
// It is linked into the sandbox's helper, so it stays clear of package net.
package textfile

import (
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads data as UTF-8, or as UTF-16 if it starts with that byte order
// mark. It drops the mark, and leaves line endings alone.
//
// ok is false for a binary file, which is one with a NUL, and for any other
// encoding. The bytes at fault are then still in text, so that a caller can tell
// where they are, but text is not fit to be shown.
func Decode(data []byte) (text string, ok bool) {
	// Neither decoder fails: one copies, and the other puts U+FFFD for half a character.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text = string(decoded)
	return text, utf8.ValidString(text) && !strings.Contains(text, "\x00")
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
