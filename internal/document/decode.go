package document

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRead is how much of a file is looked at.
const maxRead = 32 << 10

// A CRLF file that is converted once more has two carriage returns.
var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// WithLF returns text with LF line endings, and without byte order marks at its start.
func WithLF(text string) string { return lineEndings.Replace(strings.TrimLeft(text, "\ufeff")) }

// decode turns the start of a file into UTF-8 with LF line endings, and reports
// whether it knew the encoding. cut says that the file goes on.
func decode(head []byte, cut bool) (string, bool) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), head)
	if err != nil {
		return string(head), false
	}
	text := string(decoded)
	if cut {
		text = trimSplitRune(text)
	}
	text, known := mendStrayBytes(text)
	// Colour codes go before parsing, where their brackets would open links.
	return terminalCode.ReplaceAllString(WithLF(text), ""), known
}

// trimSplitRune drops what a cut has left of the last character.
func trimSplitRune(text string) string {
	for range utf8.UTFMax - 1 {
		if r, size := utf8.DecodeLastRuneInString(text); r == utf8.RuneError {
			text = text[:len(text)-size]
		}
	}
	return text
}

// mendStrayBytes reads bytes that are not UTF-8 as Windows-1252, where they are
// accents and quotation marks. A run of them means another script or no text at
// all, which that reading would garble.
func mendStrayBytes(text string) (string, bool) {
	const longestRun = 3
	if utf8.ValidString(text) {
		return text, true
	}
	var out strings.Builder
	run := 0
	for rest := text; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if r == utf8.RuneError && size == 1 {
			if run++; run > longestRun {
				return text, false
			}
			r = charmap.Windows1252.DecodeByte(rest[0])
		} else if r < utf8.RuneSelf {
			run = 0
		}
		out.WriteRune(r)
		rest = rest[size:]
	}
	return out.String(), true
}

// Text returns at most the first limit bytes of a file, as UTF-8 with LF line
// endings. It reports false for what is no text.
func Text(content []byte, limit int) (string, bool) {
	text, known := decode(content[:min(len(content), limit)], len(content) > limit)
	return text, known && strings.IndexByte(text, 0) < 0
}
