package markup

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/net/html"
)

// A document's own HTML keeps these tags, without their attributes. Other tags
// and comments are shown as text: a model reads them, so a person must see them.
var (
	plainTags = strings.Fields(`b blockquote br code dd del details dl dt em h1 h2 h3 h4 h5 h6 hr i ins kbd li ol p pre
		s strong sub summary sup table tbody td th thead tr ul`)
	// layoutTags are dropped. They only arrange their content.
	layoutTags = strings.Fields("center div picture source span")
)

func (w *writer) inlineHTML(n *ast.RawHTML, source []byte) (whole, _ string) {
	html, _ := w.rewrite(string(n.Segments.Value(source)))
	return html, ""
}

func (w *writer) blockHTML(n *ast.HTMLBlock, source []byte) (whole, _ string) {
	text := string(n.Lines().Value(source))
	if n.HasClosure() {
		text += string(n.ClosureLine.Value(source))
	}
	html, hasTags := w.rewrite(text)
	if !hasTags {
		return "<p>" + html + "</p>\n", ""
	}
	return html, ""
}

func (w *writer) rewrite(fragment string) (_ string, hasTags bool) {
	var out strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(fragment)); ; {
		kind := tokens.Next()
		raw := string(tokens.Raw())
		switch kind {
		case html.ErrorToken:
			return out.String() + asText(raw), hasTags
		case html.TextToken:
			out.WriteString(html.EscapeString(html.UnescapeString(raw)))
		default:
			tokens.NextIsNotRawText()
			if tag, ok := w.tag(tokens.Token()); ok {
				out.WriteString(tag)
				hasTags = true
			} else {
				out.WriteString(asText(raw))
			}
		}
	}
}

func asText(raw string) string {
	if raw == "" {
		return ""
	}
	return `<span class="md-html">` + html.EscapeString(raw) + "</span>"
}

// tag returns what stands for a tag that is allowed.
func (w *writer) tag(token html.Token) (string, bool) {
	name := token.Data
	switch {
	case token.Type == html.CommentToken || token.Type == html.DoctypeToken:
		return "", false
	case slices.Contains(layoutTags, name):
		return "", true
	case name != "a" && name != "img" && !slices.Contains(plainTags, name):
		return "", false
	case token.Type == html.EndTagToken:
		return w.closeTag(name), true
	case name == "img":
		size := attribute("width", valueOf(token, "width")) + attribute("height", valueOf(token, "height"))
		return w.picture(valueOf(token, "src"), valueOf(token, "alt"), size, slices.Contains(w.open, "a")), true
	case name == "br" || name == "hr":
		return "<" + name + ">", true
	case len(w.open) == maxNesting:
		return "", false
	}
	start := "<" + name + ">"
	if name == "a" {
		start = w.htmlAnchor(token)
		if !strings.HasPrefix(start, "<a") {
			return start, true
		}
	}
	w.open = append(w.open, name)
	return start, true
}

// htmlAnchor returns the start of a link, or a whole target for one.
func (w *writer) htmlAnchor(token html.Token) string {
	if href := valueOf(token, "href"); href != "" {
		start, _ := w.anchor(href, "")
		return start
	}
	return "<span" + attribute("id", w.anchors.next(valueOf(token, "name")+valueOf(token, "id"))) + "></span>"
}

// closeTag closes only what the document opened, so that it cannot end its container.
func (w *writer) closeTag(name string) string {
	for at, open := range slices.Backward(w.open) {
		if open == name {
			return w.closeTags(at)
		}
	}
	return ""
}

func (w *writer) closeTags(from int) (ends string) {
	for _, name := range slices.Backward(w.open[from:]) {
		ends += "</" + name + ">"
	}
	w.open = w.open[:from]
	return ends
}

func valueOf(token html.Token, key string) string {
	for _, attribute := range token.Attr {
		if attribute.Key == key {
			return attribute.Val
		}
	}
	return ""
}
