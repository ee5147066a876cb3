package shelf

import (
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/gitserver/internal/linediff"
)

const byteOrderMark = "\ufeff"

var (
	toLF       = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	lineEnding = regexp.MustCompile(`\r\n|\r|\n`)
)

// editable is a file as a textarea holds it. A browser knows one line ending,
// and sends that back as CRLF.
func editable(file string) string { return toLF.Replace(strings.TrimPrefix(file, byteOrderMark)) }

// restore gives an edited text the original's byte order mark, and each line
// that was left alone its old ending. Other lines get the file's usual one.
func restore(original, edited string) string {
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
	for i, match := range linediff.Match(linediff.Split(editable(original)), lines) {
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
