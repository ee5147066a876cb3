package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var spanBreakers = strings.NewReplacer("`", `\x60`, "|", `\x7c`)

// pathSpan puts a path in a code span: verbatim if it can be, otherwise as a
// double-quoted string with backslash escapes. A verbatim path never starts
// with a quote, so the two forms cannot be confused.
func pathSpan(path string) string {
	if needsQuotes(path) {
		path = spanBreakers.Replace(strconv.QuoteToGraphic(path))
	}
	return "`" + path + "`"
}

func needsQuotes(path string) bool {
	return !utf8.ValidString(path) || strings.HasPrefix(path, `"`) || strings.TrimSpace(path) != path ||
		strings.ContainsFunc(path, func(r rune) bool { return r == '`' || r == '|' || !strconv.IsGraphic(r) })
}

// parsePathSpan undoes pathSpan, given the text after the opening backtick.
func parsePathSpan(text string) string {
	span, _, _ := strings.Cut(text, "`")
	if strings.HasPrefix(span, `"`) {
		if path, err := strconv.Unquote(span); err == nil {
			return path
		}
	}
	return span
}

// mailbox is what may precede an "@", apart from the backtick and the pipe, whose
// backslashes end an address. Any of it left outside a code span could start an
// e-mail link that runs through the opening backtick.
const mailbox = `\w.+!#$%&'*/=?^{}~-`

var (
	// address matches whatever GFM could turn into an autolink, with the rest of its word.
	address = regexp.MustCompile(`(?i)[` + mailbox + `]*(?:://|www\.|@[\w-]*\.[\w-])[:@` + mailbox + `]*`)
	entity  = regexp.MustCompile(`^&#?\w+;`)
)

// escapeText writes one line so that a GFM table cell renders it as text.
// Addresses go in code spans, because some renderers look for autolinks after
// they have resolved backslash escapes.
func escapeText(text string) string {
	e := escaper{text: text}
	pos := 0
	for _, match := range address.FindAllStringIndex(text, -1) {
		span := strings.TrimRight(text[match[0]:match[1]], ".:?!'")
		e.escape(pos, match[0])
		e.out.WriteString("`" + span + "`")
		pos = match[0] + len(span)
	}
	e.escape(pos, len(text))
	return e.out.String()
}

type escaper struct {
	text    string
	out     strings.Builder
	openers []byte // emphasis characters written unescaped so far
}

func (e *escaper) escape(start, end int) {
	for i := start; i < end; {
		c, next := e.text[i], i+1
		var special bool
		if c == '*' || c == '_' || c == '~' {
			for next < end && e.text[next] == c {
				next++
			}
			special = e.closesEmphasis(c, e.text[start:i], e.text[next:end])
		} else {
			special = startsMarkup(e.text, i, end)
		}
		for ; i < next; i++ {
			if special {
				e.out.WriteByte('\\')
			}
			e.out.WriteByte(c)
		}
	}
}

// closesEmphasis reports whether a run of c could close emphasis. Without a
// closer there is none, so "*.go and *.md" and "~5 s" stay as they are.
func (e *escaper) closesEmphasis(c byte, before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	if c == '_' && isAlphanumeric(last) && isAlphanumeric(next) {
		return false
	}
	if slices.Contains(e.openers, c) && last != ' ' {
		return true
	}
	e.openers = append(e.openers, c)
	return false
}

// startsMarkup reports whether text[i] needs a backslash. A code span starts at
// end unless the text ends there.
func startsMarkup(text string, i, end int) bool {
	rest := text[i+1:]
	switch text[i] {
	case '|', '`':
		return true
	case '\\':
		return rest != "" && (i+1 == end || strings.IndexByte(asciiPunctuation, rest[0]) >= 0)
	case '(': // A manifest defines no references, so only "](" makes a link or an image.
		return i > 0 && text[i-1] == ']'
	case '<':
		return strings.Contains(rest, ">") && rest[0] != ' '
	case '&':
		return entity.MatchString(text[i:])
	}
	return false
}

const asciiPunctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
