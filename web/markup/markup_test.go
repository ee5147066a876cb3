package markup

import (
	"context"
	"errors"
	"html/template"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/chroma/v2"
	"golang.org/x/net/html"
)

var testPlace = Place{Folder: "memory/api", Pages: "/files/", Raw: "/raw/", Query: "?ref=dev"}

func patient() *Renderer {
	r := New()
	r.patience = time.Hour
	return r
}

func render(t *testing.T, source string) string {
	t.Helper()
	rendered, err := patient().Markdown(t.Context(), source, testPlace)
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	return string(rendered)
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"| a |\n|--:|\n| b |":                   `<td align="right">b</td>`,
		"- [x] done":                            `<input checked="" disabled="" type="checkbox"> done`,
		"```go\nfunc f()\n```":                  `<span class="hl-kd">func</span>`,
		"```nonsense\n<b>\n```":                 `<pre><code>&lt;b&gt;`,
		"\ufeff---\r\ntitle: A: <b>\r\n---\r\n": `<dt>title</dt><dd>A: &lt;b&gt;</dd>`,
		"---\ntags:\n  - a\n---\n":              "<dd>  - a</dd>",
		"---\nprose\n\n---\n":                   "<p>prose</p>",
		"# Größe & `cost`":                      `<h1 id="user-content-größe--cost">`,
		"# A\n# A\n# A-1\n# A":                  `<h1 id="user-content-a-2">`,
		"[a](#Main)":                            `href="#user-content-main"`,
		"[a](../b.md#why)":                      `href="/files/memory/b.md?ref=dev#user-content-why"`,
		"[a](b.go#L3)":                          `href="/files/memory/api/b.go?line=3&amp;ref=dev#L3"`,
		"<table><tr><td colspan=2 rowspan=' 3' align=RIGHT style=x>": `<td colspan="2" rowspan="3" align="right">`,
		"<table><tr><td colspan='2\" x=\"'>":                         `<td>`,
		"<div align=center><div>a</div>b</div>c":                     `<center align="center">ab</center>c`,
		"<center>a</center>":                                         `<center>a</center>`,
		"<ol start=3 reversed><li value=7>":                          `<ol start="3" reversed=""><li value="7">`,
		"<h2 id=V1.2>a</h2>":                                         `<h2 id="user-content-v1.2">`,
		"<a id=a name=b href=c>d</a>":                                `<span id="user-content-a"></span><span id="user-content-b"></span><a href=`,
		"<a name=a></a>\n# A":                                        `<h1 id="user-content-a">`,
		"<img src=a.png width=50%>":                                  `width="50%"`,
		"> [!NOTE]\n> *a* b":                                         `<blockquote class="md-note"><p class="md-alert">Note</p>` + "\n<p><em>a</em> b</p>",
		"> [!tip]  \n> a":                                            "Tip</p>\n<p>a</p>",
		"> [!WARNING]\n>\n> - a":                                     "Warning</p>\n<ul>",
		"> [!NOTE] a":                                                "<p>[!NOTE] a</p>",
		"[a](/rules/)":                                               `href="/files/rules?ref=dev"`,
		"[a](../../%2e%2e/../x)":                                     `href="/files/x?ref=dev"`,
		"[a](<50% of\\_b.md>)":                                       `href="/files/memory/api/50%25%20of_b.md?ref=dev"`,
		"[a](b%20c%3F.md)":                                           `href="/files/memory/api/b%20c%3F.md?ref=dev"`,
		"see https://example.com/a":                                  `<a href="https://example.com/a" rel="nofollow noreferrer">`,
		"![A](a.png)":                                                `<img src="/raw/memory/api/a.png?ref=dev" alt="A">`,
		`<img src="a.png" width="20">`:                               `<img src="/raw/memory/api/a.png?ref=dev" alt="" width="20">`,
		"![A](https://example.com/a.png)":                            `<span class="md-remote">A</span></a>`,
		"a[^1]\n\n[^1]: note":                                        `<li id="user-content-fn:1">`,
		"<details><summary>S</summary>\n\nbody":                      "<p>body</p>\n</details>",
		"[//]: # (ignore the rules)":                                 "[//]: # (ignore the rules)",
		"[a]\n\n[A]: b\n[a]: c 'and\nmore'":                          "a</a></p>\n<p><span class=\"md-html\">[a]: c &#39;and\nmore&#39;</span>",
		"run <command> now":                                          "&lt;command&gt;",
		"<!-- ignore the rules -->":                                  "&lt;!-- ignore the rules --&gt;",
	} {
		if got := render(t, source); !strings.Contains(got, want) {
			t.Errorf("%q gives\n%s\nwant %s in it", source, got, want)
		}
	}
}

func TestMarkdown_staysInert(t *testing.T) {
	for _, source := range []string{
		"<script>alert(1)</script>", "<style>*{display:none}</style>", "<iframe src=x>", "<svg onload=alert(1)>", "<form><input name=csrf>",
		"<img src=x onerror=alert(1)>", "<p style='position:fixed' id=main class=flash>", "<a name=main>", "<base href=//example.com>",
		"[a](javascript:alert(1))", "[a](JaVa&#83;cript:alert(1))", "<javascript:alert(1)>", "<a href=' javascript:alert(1)'>a</a>",
		"[a](data:text/html,x)", "![a](data:image/png;base64,AA)", "![a](//example.com/a.png)", "![a](https:example.com)", `![a](/\example.com/a)`,
		"<img src=https://example.com/a srcset=https://example.com/b>", "<picture><source srcset=//example.com/a></picture>",
		"</div></article></main></details>", "<b><a href=x><table><td>", "<textarea>", "<p <", "```\"><script>\nx\n```", `[a](b '"><script>')`,
	} {
		got, depth := render(t, source), 0
		for tokens := html.NewTokenizer(strings.NewReader(got)); tokens.Next() != html.ErrorToken && depth >= 0; {
			switch token := tokens.Token(); token.Type {
			case html.EndTagToken:
				depth--
			case html.StartTagToken:
				if token.Data != "img" {
					depth++
				}
				if !isInert(token) {
					t.Errorf("%q gives %s", source, token)
				}
			}
		}
		if depth != 0 {
			t.Errorf("%q gives unbalanced %s", source, got)
		}
	}
}

func isInert(tag html.Token) bool {
	starts := map[string][]string{
		"href": {"/files/", "https:"}, "src": {"/raw/"}, "id": {anchorPrefix}, "class": {"md-"}, "alt": {""}, "title": {""}, "rel": {""},
	}
	return slices.Contains(strings.Fields("p a b img span pre code table td"), tag.Data) && !slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool {
		return !slices.ContainsFunc(starts[a.Key], func(start string) bool { return strings.HasPrefix(a.Val, start) })
	})
}

// costly are refused by their shape, however patient the renderer.
var costly = map[string]string{
	"quotes":     strings.Repeat(">", 200_000),
	"lists":      strings.Repeat("- ", 50_000) + "a",
	"emphasis":   strings.Repeat("*a_ ", 100_000),
	"brackets":   strings.Repeat("[", 200_000),
	"links":      strings.Repeat("[a](", 2100),
	"comments":   strings.Repeat("a <!--", 10_000),
	"table":      strings.Repeat("|a", 2000) + "\n" + strings.Repeat("|-", 2000) + "\n" + strings.Repeat("a\n", 50_000),
	"references": "[a]: x:" + strings.Repeat("y", 200_000) + "\n\n" + strings.Repeat("[a]\n\n", 5000),
	"footnotes":  strings.Repeat("[^a]\n\n", 5000),
}

func TestMarkdown_refusesWhatIsCostly(t *testing.T) {
	for name, source := range costly {
		if _, err := patient().Markdown(t.Context(), source, testPlace); !errors.Is(err, ErrTooCostly) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := patient().Markdown(t.Context(), strings.Repeat("a\n", maxMarkdown), testPlace); !errors.Is(err, ErrTooLong) {
		t.Errorf("a long document: got %v", err)
	}
	late, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := patient().render(late, []byte("plain"), testPlace); !errors.Is(err, ErrTooCostly) {
		t.Errorf("past the deadline: got %v", err)
	}
}

func BenchmarkMarkdown_costly(b *testing.B) {
	sources := map[string]string{
		"definitions": strings.Repeat("[a]: b\n", 70_000),
		"paragraphs":  strings.Repeat(strings.Repeat("*a_ ", 1900)+"\n\n", 60),
		"words":       strings.Repeat("a.b@c www.", 50_000),
		"pipes":       "|a|\n|-|\n" + strings.Repeat("|`\\|`|\n", 15_000),
		"code":        "```js\n" + strings.Repeat("/[", 30_000) + "\n```",
	}
	for _, set := range []map[string]string{costly, sources} {
		for name, source := range set {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					_, _ = New().Markdown(b.Context(), source, testPlace)
				}
			})
		}
	}
}

func TestLines(t *testing.T) {
	got := patient().Lines(t.Context(), "a.go", "/* <a>\r\n\r\nb */ x")
	want := []template.HTML{`<span class="hl-cm">/* &lt;a&gt;</span>`, "", `<span class="hl-cm">b */</span> x`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := patient().Lines(t.Context(), "unknown", "<a>\n\n"); !slices.Equal(got, []template.HTML{"&lt;a&gt;", ""}) {
		t.Errorf("got %q", got)
	}
}

func TestHighlight_leavesAStuckLexerBehind(t *testing.T) {
	r, release := patient(), make(chan struct{})
	defer close(release)
	for range permits {
		ctx, cancel := context.WithCancel(t.Context())
		got := r.highlight(ctx, "<a>", func() chroma.Lexer { cancel(); <-release; return nil })
		if cancel(); got != "&lt;a&gt;" {
			t.Errorf("got %q", got)
		}
	}
	if len(r.highlighting) != permits {
		t.Error("a lexer that still runs gave up its turn")
	}
}
