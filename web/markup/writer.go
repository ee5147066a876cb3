package markup

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"html"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// maxLanguages bounds the search for lexers, which is slow for an unknown name.
const maxLanguages = 16

// writer renders the nodes of one document that goldmark would render otherwise.
type writer struct {
	*Renderer
	ctx     context.Context
	place   Place
	anchors anchors
	linked  map[string]bool
	// colours is how many more bytes may be highlighted.
	colours   int
	linkBytes int
	languages map[string]chroma.Lexer
	// open are the tags that the document's own HTML has yet to close.
	open []openTag
}

func (w *writer) RegisterFuncs(to renderer.NodeRendererFuncRegisterer) {
	on(to, ast.KindHeading, ast.WalkContinue, w.heading)
	on(to, ast.KindBlockquote, ast.WalkContinue, quote)
	on(to, ast.KindLink, ast.WalkContinue, w.link)
	on(to, ast.KindLinkReferenceDefinition, ast.WalkSkipChildren, w.definition)
	on(to, ast.KindAutoLink, ast.WalkSkipChildren, w.autoLink)
	on(to, ast.KindImage, ast.WalkSkipChildren, w.image)
	on(to, ast.KindFencedCodeBlock, ast.WalkSkipChildren, w.code)
	on(to, ast.KindRawHTML, ast.WalkSkipChildren, w.inlineHTML)
	on(to, ast.KindHTMLBlock, ast.WalkSkipChildren, w.blockHTML)
}

// on registers a function that returns the HTML before and after a node's children.
func on[N ast.Node](to renderer.NodeRendererFuncRegisterer, kind ast.NodeKind, status ast.WalkStatus, render func(N, []byte) (string, string)) {
	var ends []string
	to.Register(kind, func(out util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		var text, end string
		if entering {
			text, end = render(node.(N), source)
			ends = append(ends, end)
		} else {
			text, ends = ends[len(ends)-1], ends[:len(ends)-1]
		}
		_, err := out.WriteString(text)
		return status, err
	})
}

func (w *writer) heading(n *ast.Heading, source []byte) (start, end string) {
	id := w.anchors.next(plainText(n, source))
	return fmt.Sprintf(`<h%d id="%s">`, n.Level, id),
		fmt.Sprintf(`<a class="md-anchor" href="#%s" aria-label="Link to this heading"></a></h%d>`+"\n", id, n.Level)
}

// alertTitles are GitHub's alerts, by the line that starts one.
var alertTitles = map[string]string{
	"[!NOTE]": "Note", "[!TIP]": "Tip", "[!IMPORTANT]": "Important", "[!WARNING]": "Warning", "[!CAUTION]": "Caution",
}

func quote(n *ast.Blockquote, source []byte) (start, end string) {
	start, end = "<blockquote>\n", "</blockquote>\n"
	first, ok := n.FirstChild().(*ast.Paragraph)
	if !ok || first.Lines().Len() == 0 {
		return start, end
	}
	line := first.Lines().At(0)
	title := alertTitles[strings.ToUpper(strings.TrimSpace(string(line.Value(source))))]
	if _, isText := first.FirstChild().(*ast.Text); title == "" || !isText {
		return start, end
	}
	for {
		text, isText := first.FirstChild().(*ast.Text)
		if !isText || text.Segment.Start >= line.Stop {
			break
		}
		first.RemoveChild(first, text)
	}
	if !first.HasChildren() {
		n.RemoveChild(n, first)
	}
	return `<blockquote class="md-` + strings.ToLower(title) + `"><p class="md-alert">` + title + "</p>\n", end
}

func (w *writer) link(n *ast.Link, _ []byte) (start, end string) {
	return w.anchor(unescape(n.Destination), unescape(n.Title))
}

// definition shows one that no link uses, which is how a comment is written in Markdown.
func (w *writer) definition(n *ast.LinkReferenceDefinition, source []byte) (whole, _ string) {
	if label := util.ToLinkReference(n.Label); w.linked[label] {
		delete(w.linked, label) // only the first of a label counts
		return "", ""
	}
	return "<p>" + asText(string(n.Lines().Value(source))) + "</p>\n", ""
}

func (w *writer) autoLink(n *ast.AutoLink, source []byte) (whole, _ string) {
	destination := string(n.URL(source))
	if n.AutoLinkType == ast.AutoLinkEmail {
		destination = "mailto:" + strings.TrimPrefix(destination, "mailto:")
	}
	start, end := w.anchor(destination, "")
	return start + html.EscapeString(string(n.Label(source))) + end, ""
}

func (w *writer) anchor(destination, title string) (start, end string) {
	w.spend(destination, title)
	href := w.place.link(destination)
	if href == "" {
		return "", ""
	}
	return "<a" + attribute("href", href) + attribute("title", title) + ">", "</a>"
}

func (w *writer) image(n *ast.Image, source []byte) (whole, _ string) {
	_, linked := n.Parent().(*ast.Link)
	return w.picture(unescape(n.Destination), plainText(n, source), attribute("title", unescape(n.Title)), linked), ""
}

// picture shows an image of the repository. Any other is named and not loaded,
// since loading it would tell its host who reads what.
func (w *writer) picture(destination, alt, attributes string, linked bool) string {
	w.spend(destination, attributes)
	if src := w.place.image(destination); src != "" {
		return "<img" + attribute("src", src) + ` alt="` + html.EscapeString(alt) + `"` + attributes + ">"
	}
	var start, end string
	if !linked {
		start, end = w.anchor(destination, "")
	}
	return start + `<span class="md-remote">` + html.EscapeString(cmp.Or(alt, "image")) + "</span>" + end
}

// spend counts what links cost: one long definition can be used many times.
func (w *writer) spend(destination, title string) {
	w.linkBytes += len(destination) + len(title)
	if w.linkBytes > maxHTML {
		giveUp()
	}
}

func (w *writer) code(n *ast.FencedCodeBlock, source []byte) (whole, _ string) {
	text := string(n.Lines().Value(source))
	lexer := w.lexer(string(n.Language(source)))
	if lexer == nil || len(text) > w.colours {
		return "<pre><code>" + html.EscapeString(text) + "</code></pre>\n", ""
	}
	w.colours -= len(text)
	return "<pre><code>" + w.highlight(w.ctx, text, func() chroma.Lexer { return lexer }) + "</code></pre>\n", ""
}

func (w *writer) lexer(language string) chroma.Lexer {
	const longestName = 32
	lexer, known := w.languages[language]
	if !known && language != "" && len(language) <= longestName && len(w.languages) < maxLanguages {
		lexer = lexers.Get(language)
		w.languages[language] = lexer
	}
	return lexer
}

func attribute(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + `="` + html.EscapeString(value) + `"`
}

// unescape resolves Markdown's backslashes and entities.
func unescape(raw []byte) string {
	if !strings.ContainsAny(string(raw), `\&`) {
		return string(raw)
	}
	var escaped strings.Builder
	out := bufio.NewWriter(&escaped)
	goldmarkhtml.DefaultWriter.Write(out, raw)
	_ = out.Flush() // memory does not fail
	return html.UnescapeString(escaped.String())
}

func plainText(node ast.Node, source []byte) string {
	var out strings.Builder
	_ = ast.Walk(node, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if text, ok := n.(*ast.Text); ok && entering {
			out.WriteString(unescape(text.Value(source)))
		}
		return ast.WalkContinue, nil
	})
	return out.String()
}
