package markup

import (
	"context"
	"html"
	"html/template"
	"regexp"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// Markdown renders GitHub's dialect. It fails with ErrTooLong or ErrTooCostly,
// and the source can then still be shown.
func (r *Renderer) Markdown(ctx context.Context, source string, place Place) (template.HTML, error) {
	if len(source) > maxMarkdown {
		return "", ErrTooLong
	}
	return r.cached(ctx, func(ctx context.Context) (template.HTML, error) {
		if strings.Count(source, "[^") > maxFootnotes || !takePermit(ctx, r.parsing) {
			return "", ErrTooCostly
		}
		defer func() { <-r.parsing }()
		matter, body := frontmatter.Split(tidy(textfile.WithLF(source)))
		html, err := r.render(ctx, []byte(body), place)
		return template.HTML(fieldTable(matter) + html), err
	}, "markdown", place.Folder, place.Pages, place.Raw, place.Query, source)
}

func (r *Renderer) render(ctx context.Context, source []byte, place Place) (_ string, err error) {
	defer func() {
		if recover() != nil {
			err = ErrTooCostly
		}
	}()
	parse := &watched{Context: parser.NewContext(), ctx: ctx, linked: map[string]bool{}}
	w := &writer{
		Renderer: r, ctx: ctx, place: place, anchors: anchors{}, linked: parse.linked,
		colours: maxHighlighted, languages: map[string]chroma.Lexer{},
	}
	const first = 0
	engine := goldmark.New(
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Strikethrough, extension.Linkify, extension.TaskList,
			extension.NewFootnote(extension.WithFootnoteIDPrefix(anchorPrefix)),
		),
		goldmark.WithParserOptions(
			parser.WithParagraphTransformers(util.Prioritized(cellCounter{}, first)),
			parser.WithInlineParsers(util.Prioritized(markCounter{}, first)),
		),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(w, first))),
	)
	tree := engine.Parser().Parse(text.NewReader(source), parser.WithContext(parse))
	var out boundedBuffer
	if err := engine.Renderer().Render(&out, source, tree); err != nil {
		return "", err
	}
	return sanitizer.Sanitize(string(out.data) + w.closeTags(0)), nil
}

// sanitizer is the second line of defence: the writer makes nothing that it drops.
var sanitizer = func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements(plainTags...)
	p.AllowElements("center", "div", "span")
	p.AllowURLSchemes("http", "https", "mailto")
	p.AllowRelativeURLs(true)
	p.RequireNoFollowOnFullyQualifiedLinks(true)
	p.RequireNoReferrerOnFullyQualifiedLinks(true)
	p.AllowAttrs("href", "title", "aria-label").OnElements("a")
	p.AllowAttrs("alt", "title").OnElements("img")
	p.AllowAttrs("src").Matching(regexp.MustCompile(`^/[^/\\]`)).OnElements("img")
	for _, rule := range keptAttributes {
		p.AllowAttrs(rule.name).Matching(rule.values).OnElements(rule.tags...)
	}
	p.AllowAttrs("type").Matching(regexp.MustCompile(`^checkbox$`)).OnElements("input")
	p.AllowAttrs("checked", "disabled").OnElements("input")
	p.AllowAttrs("id").Matching(regexp.MustCompile(`^` + anchorPrefix)).Globally()
	p.AllowAttrs("class").Matching(regexp.MustCompile(`^(hl-\w+|md-[a-z]+|footnotes)$`)).Globally()
	return p
}()

// fieldTable shows every line of the front matter.
func fieldTable(matter string) string {
	var rows strings.Builder
	for _, f := range frontmatter.Fields(matter) {
		if value := strings.Trim(f.Value, "\n"); f.Key+value != "" {
			rows.WriteString("<dt>" + html.EscapeString(f.Key) + "</dt><dd>" + html.EscapeString(value) + "</dd>")
		}
	}
	if rows.Len() == 0 {
		return ""
	}
	return `<dl class="md-fields">` + rows.String() + "</dl>\n"
}
