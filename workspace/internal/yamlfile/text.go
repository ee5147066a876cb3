package yamlfile

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

var (
	// A CRLF file that is converted once more has two carriage returns.
	lineEnding = regexp.MustCompile(`\r\r\n|\r\n?`)
	// needless is what YAML 1.2 allows and the parser, which is of 1.1, refuses:
	// a tab on a blank line or before a comment, and the line that names 1.2.
	needless = regexp.MustCompile(`(?m)^(?: *\t[ \t]*|\t[ \t]*#.*|%YAML 1\.2 *)$`)
)

// decode returns a file's text with LF line endings, and its lines in place.
func (n Node) decode(data []byte) string {
	// The lines are checked below, so that the error can name one.
	decoded, _ := textfile.Decode(data)
	text := lineEnding.ReplaceAllString(decoded, "\n")
	for line := range strings.Lines(text) {
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\ufffd") {
			n.Fail(refusal.Invalid("this line is not in UTF-8").Fix("save the file as UTF-8, and retype what has become \ufffd"))
			return ""
		}
		n.line++
	}
	return needless.ReplaceAllString(text, "")
}

const oddSpaces = `\x{a0}\x{202f}\x{200b}\x{2060}\x{feff}`

// mistake is something that an editor or a paste leaves in a file.
type mistake struct {
	pattern   *regexp.Regexp
	what, fix string
}

var oddSpace = mistake{regexp.MustCompile(`[` + oddSpaces + `]`), "a non-breaking or invisible space", "retype it with plain spaces"}

// lookalikes in a value without quotes would silently become part of it.
var lookalikes = []mistake{
	oddSpace,
	{regexp.MustCompile(`^[“”„‘’]`), "curly quotes", `retype them as "`},
	{regexp.MustCompile(`(?:^| )[–—]\pL`), "a long dash before a word", "retype it as - or --"},
}

// refuseLookalikes passes a value in quotes, which is how one says that they are meant.
func (n Node) refuseLookalikes() {
	if !n.IsText() || n.node.Style != 0 {
		return
	}
	n.line = n.node.Line
	for _, m := range lookalikes {
		if m.pattern.MatchString(n.node.Value) {
			n.Fail(refusal.Invalid("%s has %s", n.name(), m.what).Fix(`%s, or put the value in "" if that is meant`, m.fix))
		}
	}
}

// checkKey quotes only what precedes a colon, since a secret may follow it.
func (n Node) checkKey() {
	key, _, joined := strings.Cut(n.Key, ":")
	switch {
	case oddSpace.pattern.MatchString(n.Key):
		n.Fail(refusal.Invalid("the key %+.40q has %s", key, oddSpace.what).Fix("%s", oddSpace.fix))
	case joined && n.Empty():
		n.Fail(refusal.Invalid("the key %.40q runs on into its value", key).Fix("put a space after its colon"))
	}
}
