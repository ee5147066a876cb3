package markup

import (
	"strings"
	"testing"
)

func TestMarkdown_asPeopleSaveIt(t *testing.T) {
	const fields, body = "<dt>title</dt><dd>T</dd></dl>", "<p>S</p>"
	for source, alsoShown := range map[string]string{
		"---\rtitle: T\r---\r# H\r\rS":                 ">H",
		"---\r\r\ntitle: T\r\r\n---\r\r\nS":            "",
		"---\n\ntitle: T\n---\nS":                      "",
		"---\n# why\ntitle: T\n---\nS":                 "<dd># why</dd>",
		"---\nlast updated: 1\ntitle: T\n---\nS":       "last updated: 1",
		"---\ngröße: 1\ntitle: T\n---\nS":              "<dt>größe</dt>",
		"<!-- licence -->\n---\ntitle: T\n---\nS":      "&lt;!-- licence --&gt;",
		"---\ntitle: T\n\n# Unclosed\n\nS\n\n---\nend": "<hr>",
	} {
		got := render(t, source)
		if !strings.Contains(got, fields) || !strings.Contains(got, body) || !strings.Contains(got, alsoShown) {
			t.Errorf("%q renders as %s", source, got)
		}
	}
}
