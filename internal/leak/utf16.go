package leak

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// readings returns text, and before it the UTF-8 form of a text in UTF-16.
// Windows PowerShell saves files so, and a manifest or a brief would decode them.
func readings(text []byte) [][]byte {
	if !bytes.HasPrefix(text, []byte("\xff\xfe")) && !bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return [][]byte{text}
	}
	decoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(text) // it replaces what is malformed
	return [][]byte{decoded, text}
}
