package manifest

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/document"
)

// Whatever a document holds, its row renders as its title and summary, and
// gives its path back.
func FuzzFormatRow(f *testing.F) {
	f.Add("memory/a b.md", "# *A* | `b`\n\nSee https://example.com/a_b, a@b.c and \\[x](y) &amp;lt;")
	f.Add("\"a`|\n", "---\ntitle: <b>**a**</b>\nsummary: ~~www.a.b~~ \\\n---")
	f.Fuzz(func(t *testing.T, path, content string) {
		desc := document.Describe(document.Markdown, []byte(content))
		checkRow(t, desc)
		if got := parsePathSpan(strings.TrimPrefix(formatRow(path, desc), rowPrefix)); got != path {
			t.Errorf("the path comes back as %q", got)
		}
	})
}
