// Package quote hands a model what agents wrote, in a form that cannot pose as an instruction.
package quote

import (
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Block puts text in a code fence that it cannot close.
func Block(text string) string {
	text = Printable(text)
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence + "\n"
}

var terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// Printable drops colour codes, and the control characters that could hide text from a person.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, terminalCode.ReplaceAllString(text, ""))
}

// Origin says when, and for which demand, a landing was made. The message is the landing's own.
func Origin(when time.Time, message string) string {
	origin := "written " + when.UTC().Format(time.DateOnly)
	for line := range strings.Lines(message) {
		if demand, ok := strings.CutPrefix(line, "Gitshelf-Demand: "); ok {
			return origin + " by demand " + strings.TrimSpace(demand)
		}
	}
	return origin + " outside any demand"
}
