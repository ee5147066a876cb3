package linediff

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestJoinAdditions(t *testing.T) {
	const refused = "(refused)"
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"at the end":            {"a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n"},
		"at several places":     {"a\nz\n", "0\na\nb\nz\n", "a\nc\nz\n9\n", "0\na\nb\nc\nz\n9\n"},
		"to an empty file":      {"", "b\n", "c\n", "b\nc\n"},
		"no final newline":      {"a", "a\nb", "a\nc", "a\nb\nc"},
		"one final newline":     {"a", "a\nb", "a\nc\n", "a\nb\nc\n"},
		"CRLF":                  {"a\r\n", "a\r\nb\r\n", "a\r\nc\n", "a\r\nb\r\nc\r\n"},
		"saved again with CRLF": {"a\n", "a\nb\n", "a\r\nc\r\n", "a\nb\nc\n"},
		"a line that we have":   {"a\n", "a\nb\nc\nd\n", "a\nc\n", "a\nb\nc\nd\n"},
		"a shared heading":      {"a\n", "a\n## May\nb\n", "a\n## May\nc\n", "a\n## May\nb\nc\n"},
		"a shared last line":    {"a\n", "a\n\n## B\nDone\n", "a\n\n## C\nDone\n", "a\n\n## B\nDone\n\n## C\nDone\n"},
		"a changed line":        {"a\n", "a\nb\n", "A\nc\n", refused},
		"a longer last line":    {"a", "a\nb", "a and c", refused},
		"a removed line":        {"a\nz\n", "a\nb\n", "a\nz\nc\n", refused},
	} {
		got, ok := JoinAdditions(c.base, c.ours, c.theirs)
		if !ok {
			got = refused
		}
		expect.Equal(t, name, got, c.want)
	}
}
