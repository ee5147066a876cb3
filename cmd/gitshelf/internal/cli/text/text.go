// Package text keeps what users wrote as text, on a terminal and in a shell.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isControl covers what moves the cursor, starts an escape sequence or reorders a line.
func isControl(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line shows control characters as escapes, so s stays on one line.
func Line(s string) string { return escape(s, "") }

// Block is Line for text that may span lines.
func Block(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	var safe strings.Builder
	for _, r := range s {
		if isControl(r) && !strings.ContainsRune(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// JSON escapes the control characters that encoding/json lets through. The
// document's value stays the same.
func JSON(document string) string {
	var safe strings.Builder
	for _, r := range document {
		if r >= utf8.RuneSelf-1 && isControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// Command joins words into a line that a POSIX shell splits back into them.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

var (
	urlUser  = regexp.MustCompile(`(://)[^\s]*@`)
	urlQuery = regexp.MustCompile(`(://[^\s?]*)\?[^\s'"]*`)
)

// WithoutCredentials drops the user, password and query of every URL in s.
func WithoutCredentials(s string) string {
	return urlQuery.ReplaceAllString(urlUser.ReplaceAllString(s, "$1"), "$1")
}
