package manifest

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gitshelf/gitshelf/internal/base/document"
)

var renderedCell = regexp.MustCompile(`<td>(.*)</td>`)

// checkRow renders a row with GFM and checks that its cells are desc's text,
// with no element but code spans.
func checkRow(t rapid.TB, desc description) {
	t.Helper()
	row := formatRow("p", desc)
	var out bytes.Buffer
	if err := gfm.Convert([]byte(table(row)), &out); err != nil {
		t.Fatal(err)
	}
	cells := renderedCell.FindAllStringSubmatch(out.String(), -1)
	if len(cells) != 3 || strings.Count(row, "\n") != 1 {
		t.Fatalf("row %q renders as:\n%s", row, &out)
	}
	for i, want := range []string{"p", desc.Title, desc.Summary} {
		got := strings.NewReplacer("<code>", "", "</code>", "").Replace(cells[i][1])
		if strings.Contains(got, "<") || html.UnescapeString(got) != want {
			t.Fatalf("row %q renders %q as %q", row, want, cells[i][1])
		}
	}
}

func TestEscapeText(t *testing.T) {
	for text, want := range map[string]string{
		"Why? It's 50% (maybe), #1 & more!": "",
		"snake_case and __init":             "",
		"*.go and *.md, ~5 s or ~6 s":       "",
		`[WIP] a < b > c, C:\dir, @alice`:   "",
		"a | b":                             `a \| b`,
		"a!b@example.com":                   "`a!b@example.com`",
		`a \| b`:                            `a \\\| b`,
		"[x](y) ![x](y)":                    `[x]\(y) ![x]\(y)`,
		"<a href=x>y</a>":                   `\<a href=x>y\</a>`,
		"&lt; &#124;":                       `\&lt; \&#124;`,
		"*a* `b`":                           "*a\\* \\`b\\`",
		"See https://example.com/a_b.":      "See `https://example.com/a_b`.",
		"www.example.com or a@example.com":  "`www.example.com` or `a@example.com`",
	} {
		if want == "" {
			want = text
		}
		if got := escapeText(text); got != want {
			t.Errorf("escapeText(%q) = %q, want %q", text, got, want)
		}
		checkRow(t, description{Title: text, Summary: text})
	}
}

func TestFormatRow_hostileText(t *testing.T) {
	pieces := append(strings.Split(asciiPunctuation+" a1é日\n\r\x00\u202e\u200d\u0301", ""),
		"http://", "ftp://", "www.", "example.com", "a@b.c", "mailto:", "](", "![", "<b>", "</td>", "<!--", "-->",
		"&amp;", "&#x7c;", "**", "__", "~~", "``", `\\`, " ", "\xff")
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 14), func(p []string) string {
		return document.Title(strings.Join(p, ""))
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			checkRow(t, description{Title: text.Draw(t, "title"), Summary: text.Draw(t, "summary")})
		}
	})
}

func TestBuilder_Update_hostilePaths(t *testing.T) {
	files := shelf{}.fill("demand/filler/%d.md", 80)
	for _, name := range []string{
		"a b", " a ", "a|b", `a\|b`, `a\x7cb`, "a`b", "``", "a\nb", "a\rb", "a\tb", "\x1b[0m", "\xff\xfe", "a\u202eb", "a\u2028b",
		`"a"`, `a\`, "a](http:b)", "[a", "<b>", "a&amp;b", "a#b?c", "50%20", "a+b", "(a", "javascript:a", "www.example.com", "日本語",
	} {
		files["demand/"+name+"/"+name] = regular("")
		files[name] = regular("")
	}
	checkReachable(t, built(t, files))
	for _, verbatim := range []string{"`demand/a b/MANIFEST.md`](a%20b/MANIFEST.md)", "`demand/日本語/MANIFEST.md`"} {
		if !strings.Contains(files["demand/"+Name].content, verbatim) {
			t.Errorf("%s is missing from:\n%s", verbatim, files["demand/"+Name].content)
		}
	}
}
