package document

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// Form says whether a file can be read as text.
type Form uint8

// The forms.
const (
	FormText Form = iota
	// FormNotUTF8 is a document in another encoding, which its writer can convert.
	FormNotUTF8
	FormBinary
)

// NotUTF8 is what stands in for the text of a document in another encoding.
const NotUTF8 = "Text file, not UTF-8."

var terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// FormOf judges the whole file, so that its row and its page cannot disagree.
func FormOf(k Kind, content []byte) Form {
	_, form := decode(k, content)
	return form
}

// Text returns at most the first limit bytes of a file's text, with LF line
// endings and without colour codes. It is empty unless the form is FormText.
func Text(k Kind, content []byte, limit int) (string, Form) {
	text, form := decode(k, content)
	return tidyStart(text, limit), form
}

func decode(k Kind, content []byte) (string, Form) {
	text, ok := textfile.Decode(content)
	switch {
	case ok:
		return text, FormText
	// A Markdown file is meant as text, so its NULs are those of UTF-32, or of UTF-16 without its mark.
	case k == Markdown:
		return "", FormNotUTF8
	// A PDF need not hold a NUL, and converting it would ruin it.
	case strings.Contains(text, "\x00") || strings.HasPrefix(text, "%PDF-"):
		return "", FormBinary
	}
	return "", FormNotUTF8
}

func tidyStart(text string, limit int) string {
	// Colour codes go before parsing, where their brackets would open links.
	return terminalCode.ReplaceAllString(textfile.WithLF(startOf(text, limit)), "")
}

// startOf returns the whole characters in the first limit bytes of text.
func startOf(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
