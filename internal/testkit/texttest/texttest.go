// Package texttest saves a text in the ways that editors and shells do.
package texttest

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// UTF16 is text as Windows PowerShell's > saves it: little-endian, after a byte order mark.
func UTF16(text string) string { return inUTF16(binary.LittleEndian, text) }

// Savings are the forms of text, by name, that must all read alike.
func Savings(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"UTF-8":               text,
		"UTF-8 with its mark": "\ufeff" + crlf,
		"UTF-16LE":            UTF16(crlf),
		"UTF-16BE":            inUTF16(binary.BigEndian, text),
	}
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var saved []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		saved = order.AppendUint16(saved, unit)
	}
	return string(saved)
}
