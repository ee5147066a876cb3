package search

import (
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// No prepared text holds these of itself, since prepare drops them.
const (
	matchStart = "\x02"
	matchEnd   = "\x03"
	wordBreak  = "\x1f"
	// FTS5 takes characters for private use as letters, so these keep C, C++ and C# apart.
	plusSign  = '\ue000'
	sharpSign = '\ue001'
)

// prepare gives text the form in which it is indexed and asked for. In a script
// whose words have no spaces, or endings that no stemmer here knows, each
// character becomes a word, and so a word a phrase.
func prepare(text string) string {
	text = norm.NFC.String(text)
	var out strings.Builder
	out.Grow(len(text))
	skipTo := 0
	for at, r := range text {
		switch {
		case at < skipTo:
		case unicode.IsControl(r) || r == plusSign || r == sharpSign:
			out.WriteByte(' ')
		case isUnspaced(r) || isHangul(r):
			out.WriteString(wordBreak + string(r) + wordBreak)
		case (r == '+' || r == '#') && languageSigns(text, at) != "":
			signs := languageSigns(text, at)
			out.WriteString(hideSigns.Replace(signs) + wordBreak)
			skipTo = at + len(signs)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

var (
	hideSigns = strings.NewReplacer("+", string(plusSign), "#", string(sharpSign))
	// restore undoes prepare, for text that is shown.
	restore = strings.NewReplacer(string(plusSign), "+", string(sharpSign), "#", wordBreak, "")
)

// languageSigns returns the signs at an offset if they end a name such as C++ or F#.
// Those after a longer word are code or an anchor, as in "count++" or "page#top".
func languageSigns(text string, at int) string {
	if at == 0 || !strings.ContainsRune("cfgjqxCFGJQX", rune(text[at-1])) {
		return ""
	}
	if before, _ := utf8.DecodeLastRuneInString(text[:at-1]); isSpacedLetter(before) {
		return ""
	}
	after, _ := utf8.DecodeRuneInString(text[at+1:])
	switch {
	case text[at] == '+' && after == '+':
		return "++"
	case text[at] == '#' && (!isSpacedLetter(after) || unicode.IsDigit(after)):
		return "#"
	}
	return ""
}

func isWordly(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func isUnspaced(r rune) bool {
	const longVowel = 'ー' // It is in no script, being shared by two.
	return r > unicode.MaxLatin1 && (r == longVowel || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai))
}

func isHangul(r rune) bool { return r > unicode.MaxLatin1 && unicode.Is(unicode.Hangul, r) }

func isSpacedLetter(r rune) bool { return isWordly(r) && !isUnspaced(r) && !isHangul(r) }

var hump = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)

// nameWords returns a path, and after it the words of a file's name such as RetryPolicy.md.
func nameWords(name string) string {
	base := path.Base(name)
	if split := hump.ReplaceAllString(base, "$1$3 $2$4"); split != base {
		return name + " " + strings.TrimSuffix(split, path.Ext(base))
	}
	return name
}
