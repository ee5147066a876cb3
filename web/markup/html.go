package markup

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/net/html"
)

// A document's own HTML keeps these tags. Other tags and comments are shown as
// text: a model reads them, so a person must see them.
var (
	plainTags = strings.Fields(`b blockquote br caption code dd del details dl dt em h1 h2 h3 h4 h5 h6 hr i ins kbd li ol p pre
		s strong sub summary sup table tbody td tfoot th thead tr ul`)
	// layoutTags are dropped, but for their anchors and alignment. They only arrange their content.
	layoutTags = strings.Fields("center col colgroup div picture source span")
)

// keptAttribute is an attribute that stays on these tags, if it has such a value.
type keptAttribute struct {
	name   string
	values *regexp.Regexp
	tags   []string
}

func kept(name, values, tags string) keptAttribute {
	return keptAttribute{name, regexp.MustCompile("^(" + values + ")$"), strings.Fields(tags)}
}

var keptAttributes = []keptAttribute{
	kept("colspan", `\d{1,4}`, "td th"),
	kept("rowspan", `\d{1,4}`, "td th"),
	kept("align", "left|center|right|justify", "center h1 h2 h3 h4 h5 h6 img p tbody td tfoot th thead tr"),
	kept("valign", "top|middle|bottom|baseline", "tbody td tfoot th thead tr"),
	kept("width", `\d{1,5}(\.\d+)?(px|%)?`, "img td th"),
	kept("height", `\d{1,5}(\.\d+)?(px)?`, "img"),
	kept("start", `-?\d{1,9}`, "ol"),
	kept("value", `-?\d{1,9}`, "li"),
	kept("reversed", "|reversed", "ol"),
	kept("open", "|open|true", "details"),
}

// openTag is a tag of the document, with the HTML that ends what stands for it.
type openTag struct{ name, end string }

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
	case name != "a" && name != "img" && !slices.Contains(plainTags, name) && !slices.Contains(layoutTags, name):
		return "", false
	case token.Type == html.EndTagToken:
		return w.closeTag(name), true
	case name == "img":
		linked := slices.Contains(w.open, openTag{"a", "</a>"})
		return targets(token) + w.picture(valueOf(token, "src"), valueOf(token, "alt"), attributesOf(token, name), linked), true
	case name == "br" || name == "hr":
		return targets(token) + "<" + name + ">", true
	case name != "div" && name != "center" && slices.Contains(layoutTags, name), name == "a" && valueOf(token, "href") == "":
		return targets(token), true
	case len(w.open) == maxNesting:
		return "", false
	}
	start, end := w.element(token)
	w.open = append(w.open, openTag{name, end})
	return start, true
}

// element returns the HTML around a tag's content.
func (w *writer) element(token html.Token) (start, end string) {
	switch name := token.Data; name {
	case "a":
		start, end = w.anchor(valueOf(token, "href"), valueOf(token, "title"))
	case "div", "center":
		// No page has a center around a document, so a stray end of one closes nothing. That of a div would.
		if alignment := attributesOf(token, "center"); alignment != "" || name == "center" {
			start, end = "<center"+alignment+">", "</center>"
		}
	default:
		return "<" + name + attribute("id", namedAnchor(valueOf(token, "id"))) + attributesOf(token, name) + ">", "</" + name + ">"
	}
	return targets(token) + start, end
}

// attributesOf returns those of the token's attributes that a tag keeps.
func attributesOf(token html.Token, tag string) string {
	var out strings.Builder
	for _, rule := range keptAttributes {
		at := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == rule.name })
		if at < 0 || !slices.Contains(rule.tags, tag) {
			continue
		}
		if value := strings.ToLower(strings.TrimSpace(token.Attr[at].Val)); rule.values.MatchString(value) {
			out.WriteString(" " + rule.name + `="` + value + `"`)
		}
	}
	return out.String()
}

// targets returns an empty element for each anchor that the tag names.
func targets(token html.Token) (spans string) {
	for _, name := range slices.Compact([]string{valueOf(token, "id"), valueOf(token, "name")}) {
		if name != "" {
			spans += "<span" + attribute("id", namedAnchor(name)) + "></span>"
		}
	}
	return spans
}

// closeTag closes only what the document opened, so that it cannot end its container.
func (w *writer) closeTag(name string) string {
	for at, open := range slices.Backward(w.open) {
		if open.name == name {
			return w.closeTags(at)
		}
	}
	return ""
}

func (w *writer) closeTags(from int) (ends string) {
	for _, open := range slices.Backward(w.open[from:]) {
		ends += open.end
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
