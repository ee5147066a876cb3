package document

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
)

func utf16(order xunicode.Endianness, text string) string {
	encoded, err := xunicode.UTF16(order, xunicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

var describeCases = map[string]struct{ content, title, summary string }{
	"atx":                 {"## T ##\n\nOne\ntwo.\n\nLater.", "T", "One two."},
	"setext":              {"T\n===\nS", "T", "S"},
	"no heading":          {"S", "", "S"},
	"empty heading":       {"#\n\n# T {#id}", "T", ""},
	"inline markup":       {"# **A** `b\\*` [c](d) ~~e~~\n\n\\*x\\* &amp; \\&amp; &#233;<br>y <b>z</b>", `A b\* c ~~e~~`, "*x* & &amp; é y z"},
	"placeholders":        {"# List<T>\n\nIn demand/<id>/.", "List<T>", "In demand/<id>/."},
	"comment first":       {"<!--\n# no\n\nno\n-->\n# T <!-- no -->\nS", "T", "S"},
	"fence first":         {"```sh\n# no\n\nno\n```\n# T\nS", "T", "S"},
	"badges":              {"# T [![ci](a)](b)\n[![a][b]][c]\n![d](e)\n\nS\n\n[b]: x\n[c]: y", "T", "S"},
	"badges in long file": {"# T\n[![a][b]][c]\n\nS\n\n" + strings.Repeat("é\n", maxRead) + "\n[b]: x\n[c]: y", "T", "S"},
	"contents first":      {"# T\n- [A](#a)\n- [B](#b)\n\nS", "T", "S"},
	"only a link":         {"# T\n[S](x)", "T", "S"},
	"list":                {"# T\n- [ ] S\n- later", "T", "S"},
	"alert":               {"# T\n> [!NOTE]\n> S", "T", "S"},
	"table first":         {"# T\n| a | b |\n|---|---|\n| c | d |\n\nS", "T", "S"},
	"html heading":        {"<h1 align=center><img src=x> A &amp; B</h1>\n\nS\n\n## Install", "A & B", "S"},
	"hidden characters":   {"# a\u202eb\x1b\u200b\tc &#x202e;&#10;d", "ab c d", ""},
	"colour codes":        {"# \x1b[1;32mT\x1b[0m\n\x1b[32mS\x1b[0m(s)", "T", "S(s)"},
	"long title":          {"# " + strings.Repeat("日", 200), strings.Repeat("日", maxTitle-1) + "…", ""},
	"long summary":        {strings.Repeat("word ", 9000), "", strings.Repeat("word ", 31) + "word…"},
	"past the limit":      {strings.Repeat("\n", maxRead) + "# T", "", ""},

	"html paragraph":  {"<div>\n<h1>T</h1>\n<p><a href=x>Docs</a> · <img src=y></p>\n<p>A <b>S</b>.<br>B</p>\n</div>\n\nlater", "T", "A S. B"},
	"html attribute":  {"<h1 title=\"a > b\">T</h1>\n<p data-x='<p>no</p>'>1 < 2 and 3 > 2</p>", "T", "1 < 2 and 3 > 2"},
	"html unclosed":   {"<h1>T</h1><p>S<p>later", "T", "S"},
	"html unseen":     {"<div><!-- <h1>no</h1> --><script>'<p>no</p>'</script><pre><p>no</p></pre><H2>T</H2><p>S</p>", "T", "S"},
	"html raw text":   {"<h1>T</h1><p>Write to demand/<id>/notes and <title> goes here <b>bold</b></p>", "T", "Write to demand//notes and goes here bold"},
	"html empty tag":  {"<h1>T</h1><p>A <textarea/> and <b>bold</b></p>", "T", "A and bold"},
	"html nested":     {"<h1><div><img src=x></div>T</h1>\n<p>S</p>", "T", "S"},
	"html charset":    {"<div><meta charset=\"windows-1250\"><h1>był</h1></div>", "był", ""},
	"mdx":             {"import X from './x'\n\nexport const a = 1\n\n# T\n\nimport duties rose", "T", "import duties rose"},
	"directives":      {"{% include a %}\n# T\n[TOC]\n\n[[_TOC_]]\n\n{{< a >}}\n\nS", "T", "S"},
	"admonition":      {"# T\n:::note\nS\n:::", "T", "S"},
	"table with tabs": {"# T\na\t|\tb\n---\t|\t---\n\nS", "T", "S"},
	"all in a fence":  {"```markdown\n# T\n\nS\n```\n", "T", "S"},
	"longer fence":    {"````markdown\n# T\n\nS\n\n```sh\nno\n```\n````\n", "T", "S"},
	"untidy fence":    {"\n~~~ Markdown \n---\ntitle: T\n---\nS\n~~~", "T", "S"},
	"example first":   {"````md\n# no\n````\n# T\nS\n```sh\nno\n```", "T", "S"},
	"non-breaking":    {"#\u00a0T\nS\n\u00a0\nlater", "T", "S"},
	"wide blank line": {"One\n\u3000\ntwo", "", "One two"},

	"section first":    {"# Persona\nS\n# Focus\nlater", "", "S"},
	"peers":            {"## Trips\nWe went there twice.\n## Places\nlater", "", "We went there twice."},
	"title with peers": {"# Retrying refunds\nS\n# Details\nlater", "Retrying refunds", "S"},
	"title, all level": {"## Refunds\n## Cause\nThe key was reused.", "Refunds", "The key was reused."},
	"common word":      {"# Architecture\nS\n## Parts", "Architecture", "S"},
	"lone section":     {"## Notes\nS", "", "S"},
	"prose, section":   {"S\n\n## Cost per use\nlater", "", "S"},
	"prose, title":     {"S\n\n# T\nlater", "T", "S"},
	"heading far down": {"S\n\nb\n\nc\n\nd\n\n# a comment", "", "S"},
	"skill":            {"---\nname: pdf\ndescription: S\n---\n# When to use", "pdf", "S"},
	"template's title": {"---\ntitle: \"{{title}}\"\n---\n# T\nS", "T", "S"},
	"wiki links":       {"# [[T]]\nSee [[a/Page|this]], [[Other#Part]] ![[x.png]] %%no%% and `[[ -f x ]]`.", "T", "See this, Other and [[ -f x ]]."},
	"wiki in matter":   {"---\ndescription: By [[Ada]]\n---", "", "By Ada"},
	"wiki embeds":      {"## Albums\n![[Albums.base#Artist]]", "", ""},
	"remark first":     {"# T\n> **Note:** no\n\nS", "T", "S"},
	"pointer first":    {"# T\nFor the idea, see a.md.\n\nS", "T", "S"},
	"tagline":          {"# T\n> S\n\nlater", "T", "S"},
	"no opening":       {"# T\n## Upload\n```\nx\n```\n## Download\nThen call it so, with care.", "T", "Sections: Upload, Download"},
	"lead-in":          {"# T\n## Upload\nCall it like this one:\n## Download", "T", "Sections: Upload, Download"},
	"no telling names": {"# T\n## Problem\n```\nx\n```\n## Solution\nS", "T", "S"},

	"front matter":      {"---\ntitle: T\ndescription: no\nsummary: >\n  S\n  s\n---\n# no", "T", "S s"},
	"description":       {"---\nDescription: 'S'\ntags: [a]\n...\n# T\nno", "T", "S"},
	"not text":          {"---\ntitle: [a, b]\nsummary: null\n---\n# T\nS", "T", "S"},
	"number and alias":  {"---\nname: &n S\ntitle: 1.10\nsummary: *n\n---", "1.10", "S"},
	"empty matter":      {"---\n---\n# T\nS", "T", "S"},
	"colon in value":    {"---\ntitle: Fix: it\n\n# note\nx: y\n---\nS", "Fix: it", "S"},
	"broken":            {"---\ntitle: [a, b\n{{{\n---\n# T\nS", "T", "S"},
	"unclosed quote":    {"---\ntitle: \"T\n---\nS", "T", "S"},
	"unclosed":          {"---\nauthor: a\n# T\nS", "T", "S"},
	"unclosed and rule": {"---\nauthor: a\n\n# T\n\nS\n\n---\nlater", "T", "S"},
	"rule first":        {"---\n# T\nS\n\n---\nlater", "T", "S"},
	"rule and list":     {"---\n\n- S\n", "", "S"},
	"toml":              {"+++\ntitle = \"T\"\n\n[extra]\na = 1\n+++\nS", "T", "S"},
	"toml strings":      {"+++\ntitle='T' # no\ndescription = \"\"\"\nS \\\"s\\\"\n\"\"\"\n[extra]\ntitle = \"no\"\n+++\nno", "T", `S "s"`},
	"hash in value":     {"---\ntitle: Fix #12 now\nsummary: S # no\n---", "Fix #12 now", "S"},
	"block in broken":   {"---\ntitle: Fix: it\n  now\ndescription: >-\n  S\n  s\nglobs: *.ts\n---\nno", "Fix: it now", "S s"},
	"curly quotes":      {"---\ntitle: “Fix: it”\n---\nS", "Fix: it", "S"},
	"comment, matter":   {"<!-- a - b -->\n---\ntitle: T\n---\n# no\nS", "T", "S"},
	"prose in rules":    {"---\nS\n\n---\n# T", "T", "S"},

	"two boms":        {"\ufeff\ufeff# T\nS", "T", "S"},
	"crlf twice":      {"T\r\r\n=\r\r\nOne\r\r\ntwo", "T", "One two"},
	"bom and crlf":    {"\ufeff---\r\ntitle: T\r\n---\r\nOne\r\ntwo\r\n", "T", "One two"},
	"lone cr":         {"T\r=\r\rS\r\rlater", "T", "S"},
	"utf-16le":        {utf16(xunicode.LittleEndian, "# Té😀\r\n\r\nS"), "Té😀", "S"},
	"utf-16be":        {utf16(xunicode.BigEndian, "# Té\n\nS"), "Té", "S"},
	"windows-1250":    {"# To by\xb3 test", "", NotUTF8},
	"windows-1251":    {"# \xcf\xf0\xe8\xe2\xe5\xf2", "", NotUTF8},
	"windows-1252":    {"# Caf\xe9\n\x93S\x94", "", NotUTF8},
	"shift-jis":       {"# \x83e\x83X\x83g", "", NotUTF8},
	"late stray byte": {"# T\n" + strings.Repeat("a\n", maxRead) + "\xe9", "", NotUTF8},
	"utf-16 unmarked": {utf16(xunicode.LittleEndian, "# T")[2:], "", NotUTF8},
	"empty":           {"", "", "Empty file."},
	"blank":           {"\ufeff \r\n", "", "Empty file."},
	"lfs":             {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "", "Git LFS pointer; the content is stored apart."},
}

func TestDescribe(t *testing.T) {
	for name, tc := range describeCases {
		t.Run(name, func(t *testing.T) {
			if got, want := Describe(Markdown, []byte(tc.content)), (Description{tc.title, tc.summary}); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestDescribe_otherFiles(t *testing.T) {
	for content, want := range map[string]string{
		"a,b\n":                               "Text file, not Markdown.",
		utf16(xunicode.LittleEndian, "a,b\n"): "Text file, not Markdown.",
		"a,by\xb3\n":                          NotUTF8,
		"\x89PNG\x00":                         "Binary file.",
		"%PDF-1.4\n%\x93\x8c\x8b\x9e\n":       "Binary file.",
	} {
		if got := Describe(Other, []byte(content)); got != (Description{Summary: want}) {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}

func TestDescribe_withholdsCredentials(t *testing.T) {
	token := secrettest.GitHubToken(1)
	start, end := token[:12], token[12:]
	for _, content := range []string{
		"# \x1b[32m" + token,
		"# " + strings.Repeat("a ", maxTitle/2-15) + token,
		start + "[" + end + "](elsewhere)",
		start + "![](picture)" + end,
		"<p>" + start + "<script>a</script>" + end + "</p>",
		"---\ntitle: \"" + start + "\\\n  " + end + "\"\n---\n",
	} {
		if got := Describe(Markdown, []byte(content)); got.Title+got.Summary != withheld {
			t.Errorf("%q is described as %q", content, got)
		}
	}
}

// pathological returns documents that cost naive parsers far more than their size.
func pathological() map[string]string {
	repeat := func(s string) string { return strings.Repeat(s, maxRead/len(s)) }
	return map[string]string{
		"quotes":      repeat(">"),
		"lists":       repeat("- ") + "a",
		"brackets":    repeat("["),
		"open links":  repeat("[a]("),
		"link blocks": repeat(strings.Repeat("[](", 1300) + "\n\n"),
		"emphasis":    repeat(strings.Repeat("*. _", 1000) + "\n\n"),
		"wiki links":  repeat("![[a"),
		"backticks":   repeat("`a``"),
		"comments":    "a" + repeat("<!--"),
		"definitions": repeat("[a]: b\n"),
		"open labels": repeat("[a\n"),
		"paragraphs":  repeat(".\n\n"),
		"table":       strings.Repeat("|a", 4000) + "\n" + strings.Repeat("|-", 4000) + "\n" + repeat("a\n"),
		"html":        repeat("<p><a "),
		"html blocks": repeat("<p><a></p>\n\n"),
		"fields":      "---\n" + repeat("title: [\n"),
		"yaml depth":  "---\na: " + strings.Repeat("[", 8000) + "\n---\n",
		"yaml alias":  "---\na: &a [x]\n" + strings.Repeat("a: &a [*a,*a,*a,*a]\n", 300) + "title: *a\n---\n",
	}
}

func FuzzDescribe(f *testing.F) {
	for _, tc := range describeCases {
		f.Add([]byte(tc.content))
	}
	for _, content := range pathological() {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		desc := Describe(Markdown, content)
		if utf8.RuneCountInString(desc.Title) > maxTitle || utf8.RuneCountInString(desc.Summary) > maxSummary {
			t.Errorf("too long: %q", desc)
		}
		hidden := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
		if text := desc.Title + desc.Summary; !utf8.ValidString(text) || strings.ContainsFunc(text, hidden) {
			t.Errorf("not a clean line: %q", desc)
		}
		text := string(content)
		if len(text) > maxRead/8 || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") || strings.HasPrefix(text, "version ") {
			return
		}
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for _, saved := range []string{"\ufeff" + crlf, strings.ReplaceAll(text, "\n", "\r"), utf16(xunicode.LittleEndian, crlf)} {
			if got := Describe(Markdown, []byte(saved)); got != desc {
				t.Errorf("%q, but saved as %q it is %q", desc, saved, got)
			}
		}
	})
}

func BenchmarkDescribe_pathological(b *testing.B) {
	for name, content := range pathological() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Describe(Markdown, []byte(content))
			}
		})
	}
}

func BenchmarkPassages_pathological(b *testing.B) {
	for name, content := range pathological() {
		content = strings.Repeat(content, 1<<20/len(content))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Passages(Markdown, content, "")
			}
		})
	}
}
