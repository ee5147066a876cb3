// Package text keeps what users wrote as text on a terminal.
package text

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// IsTerminal is false for a file, a pipe and /dev/null.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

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

var (
	urlUser  = regexp.MustCompile(`(\w*://)[^\s]*@`)
	sshLogin = regexp.MustCompile(`^ssh://[\w.-]+@$`)
	urlQuery = regexp.MustCompile(`(://[^\s?]*)\?[^\s'"]*`)
)

// WithoutCredentials drops the user, password and query of every URL in s. An
// ssh URL keeps a lone user, which is no secret, and without which it would not work.
func WithoutCredentials(s string) string {
	s = urlUser.ReplaceAllStringFunc(s, func(start string) string {
		if sshLogin.MatchString(start) {
			return start
		}
		return urlUser.ReplaceAllString(start, "$1")
	})
	return urlQuery.ReplaceAllString(s, "$1")
}
