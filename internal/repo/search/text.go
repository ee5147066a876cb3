package search

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// No document can hold these, since prepare drops its control characters.
const (
	matchStart = "\x02"
	matchEnd   = "\x03"
	wordBreak  = "\x1f"
)

// prepare gives text the form in which it is indexed and asked for. In a script
// without spaces each character becomes a word, and so a word a phrase.
func prepare(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range norm.NFC.String(text) {
		switch {
		case unicode.IsControl(r):
			out.WriteByte(' ')
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			out.WriteString(wordBreak + string(r) + wordBreak)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
