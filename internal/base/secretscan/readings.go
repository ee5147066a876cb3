package secretscan

import (
	"bytes"
	"html"
	"iter"
	"strconv"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// readings yields each form in which a file can reach a reader. A credential has
// the same line number in a form and in the revealed one that follows it.
func readings(file []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		forms := [][]byte{file}
		// Valid UTF-8 would only be copied. The bytes of UTF-16 are read too,
		// since a shell may have appended UTF-8 to them.
		if !utf8.Valid(file) {
			if text, _ := textfile.Decode(file); text != string(file) {
				forms = [][]byte{[]byte(text), file}
			}
		}
		for _, form := range forms {
			if !yield(form) {
				return
			}
			if revealed := reveal(form); revealed != nil && !yield(revealed) {
				return
			}
		}
	}
}

const (
	escape = '\x1b'
	// longestMarkup bounds the search for the end of a tag or a terminal code.
	longestMarkup = 200
)

// invisible are the characters that show as nothing, apart from line breaks and tabs.
var invisible = rangetable.Merge(unicode.Cc, unicode.Cf, unicode.Variation_Selector)

// mayHide marks the bytes that can start something for reveal to decode or drop.
var mayHide = func() (table [256]bool) {
	rangetable.Visit(invisible, func(r rune) { table[string(r)[0]] = r != '\n' && r != '\r' && r != '\t' })
	for _, c := range "\\%&*`<^" {
		table[c] = true
	}
	return table
}()

// reveal returns text as a terminal, a Markdown page or a manifest shows it, or
// nil if no credential could look different there. It decodes escapes, and drops
// terminal codes, invisible characters and markup in the middle of a word.
func reveal(text []byte) []byte {
	var out []byte
	copied := 0
	for at := 0; at < len(text); at++ {
		if !mayHide[text[at]] {
			continue
		}
		shown, size := shownAt(text, at)
		if size == 0 {
			continue
		}
		if out == nil {
			out = make([]byte, 0, len(text))
		}
		out = append(out, text[copied:at]...)
		if shown != nothing {
			out = utf8.AppendRune(out, shown)
		}
		copied = at + size
		at = copied - 1
	}
	if out == nil {
		return nil
	}
	return append(out, text[copied:]...)
}

// nothing is what a hidden character shows as.
const nothing rune = -1

// shownAt returns what the next size bytes show as. Size is 0 if they show as they are.
func shownAt(text []byte, at int) (shown rune, size int) {
	rest := text[at:]
	size = markupLength(rest)
	if size > 0 {
		// What precedes may itself have been dropped or decoded, so only a space rules a word out.
		if at > 0 && !isSpace(text[at-1]) && at+size < len(text) && continuesWord(text[at+size]) {
			return nothing, size
		}
		return 0, 0
	}
	r, size := nextCharacter(rest)
	switch {
	case r == escape:
		return nothing, size + terminalCodeLength(rest[size:])
	case r == '\n' || r == '\r' || r == '\t':
		// These were escaped, and a real line break would shift the line numbers.
		return ' ', size
	case unicode.Is(invisible, r):
		return nothing, size
	case rest[0] >= utf8.RuneSelf || size == 1:
		return 0, 0
	}
	return r, size
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func continuesWord(c byte) bool {
	return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' || mayHide[c]
}

// nextCharacter reads one character, which may be written as an escape of
// Markdown, HTML, JSON, YAML, a shell or a URL.
func nextCharacter(text []byte) (_ rune, size int) {
	switch {
	case len(text) < 2:
	case text[0] == '\\':
		return backslashEscape(text)
	case text[0] == '%' && text[1] < '8': // A higher byte is only part of a character.
		return number(text, 1, 2, 16)
	case text[0] == '&':
		return entity(text)
	case bytes.HasPrefix(text, []byte("^[[")):
		return escape, len("^[")
	}
	return utf8.DecodeRune(text)
}

func backslashEscape(text []byte) (_ rune, size int) {
	switch c := text[1]; {
	case c == 'x':
		return number(text, 2, 2, 16)
	case c == 'u':
		return number(text, 2, 4, 16)
	case c == 'U':
		return number(text, 2, 8, 16)
	case c == '0':
		return number(text, 1, 3, 8)
	case c == 'e':
		return escape, 2
	case c > ' ' && c < 0x7f && !isAlphanumeric(c):
		return rune(c), 2
	}
	return '\\', 1
}

// number reads the character whose code follows an escape's first bytes. Without
// such digits, the escape's first byte stands for itself.
func number(text []byte, start, digits, base int) (_ rune, size int) {
	if end := start + digits; end <= len(text) && isAlphanumeric(text[start]) {
		if code, err := strconv.ParseInt(string(text[start:end]), base, 32); err == nil {
			return rune(code), end
		}
	}
	return rune(text[0]), 1
}

func entity(text []byte) (_ rune, size int) {
	const longestEntity = 32
	end := 1
	for end < min(len(text), longestEntity) && (isAlphanumeric(text[end]) || text[end] == '#') {
		end++
	}
	if end < len(text) && text[end] == ';' {
		decoded := html.UnescapeString(string(text[:end+1]))
		if r, size := utf8.DecodeRuneInString(decoded); size == len(decoded) {
			return r, end + 1
		}
	}
	return '&', 1
}

// terminalCodeLength measures what follows an ESC: a control sequence such as
// [1;32m, or the (B with which tput resets the character set.
func terminalCodeLength(text []byte) int {
	if bytes.HasPrefix(text, []byte("(B")) {
		return len("(B")
	}
	r, at := nextCharacter(text)
	if r != '[' {
		return 0
	}
	for at < len(text) {
		r, size := nextCharacter(text[at:])
		at += size
		switch {
		case '@' <= r && r <= '~':
			return at
		case r < '0' || r > '?':
			return 0
		}
	}
	return 0
}

// markupLength measures the emphasis, code span marks, tag or comment that text starts with.
func markupLength(text []byte) int {
	if c := text[0]; c != '*' && c != '`' && c != '<' {
		return 0
	}
	text = text[:min(len(text), longestMarkup)]
	if text[0] != '<' {
		return len(text) - len(bytes.TrimLeft(text, "*`"))
	}
	end := bytes.IndexByte(text, '>')
	if end < 0 || bytes.IndexByte(text[:end], '\n') >= 0 {
		return 0
	}
	// The brackets of an autolink or a placeholder hold something other than a tag's name.
	name, _, _ := bytes.Cut(bytes.Trim(text[1:end], "/"), []byte(" "))
	isName := !bytes.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf || !isAlphanumeric(byte(r)) })
	if len(name) > 0 && isName || bytes.HasPrefix(name, []byte("!--")) {
		return end + 1
	}
	return 0
}
