// Package textarea carries a file through a browser's form, which knows one line
// ending, and back without changing the lines that nobody edited.
package textarea

import (
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/internal/repo/linediff"
)

const byteOrderMark = "\ufeff"

var (
	toLF       = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	lineEnding = regexp.MustCompile(`\r\n|\r|\n`)
)

// Typed is the text that a form sent, where every line ends in CRLF.
func Typed(field string) string { return toLF.Replace(field) }

// Editable is a file as a textarea holds it.
func Editable(file string) string { return toLF.Replace(strings.TrimPrefix(file, byteOrderMark)) }

// Restore gives a typed text the original's byte order mark, and each line
// that was left alone its old ending. Other lines get the file's usual one.
func Restore(original, edited string) string {
	var out strings.Builder
	if strings.HasPrefix(original, byteOrderMark) {
		out.WriteString(byteOrderMark)
	}
	if !strings.Contains(original, "\r") {
		return out.String() + edited
	}
	endings, usual := lineEnding.FindAllString(original, -1), "\n"
	if strings.Count(original, "\r\n")*2 > len(endings) {
		usual = "\r\n"
	}
	lines := linediff.Split(edited)
	for i, match := range linediff.Match(linediff.Split(Editable(original)), lines) {
		text, ended := strings.CutSuffix(lines[i], "\n")
		switch out.WriteString(text); {
		case ended && match == linediff.New:
			out.WriteString(usual)
		case ended:
			out.WriteString(endings[match])
		}
	}
	return out.String()
}
