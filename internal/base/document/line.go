package document

import (
	"strings"
	"unicode"

	"github.com/gitshelf/gitshelf/internal/base/secretscan"
)

// withheld stands in for a title or summary that holds a credential.
const withheld = "Withheld: it holds a credential."

// oneLine returns text without hidden characters, its white space collapsed,
// in at most limit runes. The result shares no memory with text.
func oneLine(text string, limit int) string {
	text = strings.Map(dropHidden, terminalCode.ReplaceAllString(text, ""))
	text = strings.Join(strings.Fields(text), " ")
	// A push is scanned, but the file may be older than the scan or excused from
	// it, and dropping markup can put a credential together.
	if secretscan.Holds([]byte(text)) {
		return withheld
	}
	runes := []rune(text)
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
