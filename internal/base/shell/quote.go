// Package shell quotes text for commands that a person or an agent will paste.
package shell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote returns word as one shell word on one line, in the plainest form that
// is safe. A word with control characters needs bash, zsh or a POSIX 2024 shell.
func Quote(word string) string {
	switch {
	case word != "" && !strings.ContainsFunc(word, needsQuotes):
		return word
	case !utf8.ValidString(word) || strings.ContainsFunc(word, isUnprintable):
		return escaped(word)
	case strings.Contains(word, "'") && !strings.ContainsAny(word, "\"$`\\!"):
		return `"` + word + `"`
	}
	return SingleQuote(word)
}

// SingleQuote is the one form that every shell reads, and git's own parser too.
func SingleQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// Command joins words into one line for a person to paste into their
func Command(words ...string) string { return join(words, Quote) }

// Script is Command for a line that git runs in /bin/sh, which may not know $'...'.
func Script(words ...string) string {
	return join(words, func(word string) string {
		if quoted := Quote(word); !strings.HasPrefix(quoted, "$'") {
			return quoted
		}
		return SingleQuote(word)
	})
}

func join(words []string, quote func(string) string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:@+,", r)
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) }

func escaped(word string) string {
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}
