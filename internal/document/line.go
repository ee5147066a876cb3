package document

import (
	"regexp"
	"strings"
	"unicode"
)

var terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// oneLine returns text without hidden characters, its white space collapsed,
// in at most limit runes. The result shares no memory with text.
func oneLine(text string, limit int) string {
	text = strings.Map(dropHidden, terminalCode.ReplaceAllString(text, ""))
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= limit {
		return string(runes)
	}
	end := limit - 1
	for i := end; i > limit*3/4; i-- {
		if runes[i] == ' ' {
			end = i
			break
		}
	}
	return strings.TrimSpace(string(runes[:end])) + "…"
}

func dropHidden(r rune) rune {
	const nonJoiner, joiner = '\u200c', '\u200d' // part of ordinary words and emoji
	if unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.IsSpace(r) && r != nonJoiner && r != joiner {
		return -1
	}
	return r
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
