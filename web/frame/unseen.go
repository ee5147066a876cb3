package frame

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// isUnseen picks the characters that hide or reorder text. Joiners are not
// among them, since scripts and emoji need those.
func isUnseen(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == unicode.MaxASCII
	}
	const firstTag, lastTag = 0xE0000, 0xE007F
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
		r == '\u200b' || r == '\u2060' || r == '\ufeff' || r >= firstTag && r <= lastTag
}

// revealUnseen spells such characters out in a page's text, so that no template
// can forget to. Attributes and a textarea keep theirs, as a form sends them
// back. It relies on < and > being escaped everywhere but around a tag.
func revealUnseen(html []byte) []byte {
	if !bytes.ContainsFunc(html, isUnseen) {
		return html
	}
	var out bytes.Buffer
	var tag []byte
	for len(html) > 0 {
		text, _, _ := bytes.Cut(html, []byte("<"))
		switch {
		case bytes.HasPrefix(tag, []byte("<textarea")):
			out.Write(text)
		case bytes.HasPrefix(tag, []byte("<title")), bytes.HasPrefix(tag, []byte("<option")):
			spellOut(&out, text, "[%U]")
		default:
			spellOut(&out, text, `<span class="unseen">%U</span>`)
		}
		html = html[len(text):]
		tag = html
		if bytes.IndexByte(html, '>') >= 0 {
			tag = html[:bytes.IndexByte(html, '>')+1]
		}
		out.Write(tag)
		html = html[len(tag):]
	}
	return out.Bytes()
}

func spellOut(out *bytes.Buffer, text []byte, format string) {
	for _, r := range string(text) {
		if isUnseen(r) {
			fmt.Fprintf(out, format, r)
		} else {
			out.WriteRune(r)
		}
	}
}
