// Package diffview shows how a file changed, on any group's pages:
//
//	group := site.Group(files, template.FuncMap{"diff": diffview.File})
//	diffview.AddStyles(group)
//
//	{{range .Files}}{{diff . ""}}{{end}}
package diffview

import (
	_ "embed"
	"html/template"
	"strconv"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/web/frame"
)

var (
	//go:embed diff.html
	source string
	//go:embed diff.css
	styles []byte

	parsed = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{"rows": rows}).Parse(source))
	})
)

// AddStyles has the group's pages load the stylesheet.
func AddStyles(group *frame.Group) { group.AddAsset("diff.css", styles) }

// PageOf is the page of changes that a request's "path" and "after" ask for.
// What is no count of files asks for the first.
func PageOf(r *frame.Request) browse.PageQuery {
	page := browse.PageQuery{Path: r.Query("path")}
	if skip, err := strconv.ParseUint(r.Query("after"), 10, 30); err == nil {
		page.Skip = int(skip)
	}
	return page
}

// File renders one file's changes. Its name leads to link, and a diff that was
// cut to whole. Either may be left empty, and whole left out.
func File(diff browse.FileDiff, link string, whole ...string) (template.HTML, error) {
	var html strings.Builder
	err := parsed().Execute(&html, struct {
		browse.FileDiff
		Link, Whole string
	}{diff, link, strings.Join(whole, "")})
	return template.HTML(html.String()), err
}

// rows is no template, which would take most of a large page's time.
func rows(hunk linediff.Hunk) template.HTML {
	var html strings.Builder
	for _, line := range hunk {
		html.WriteString(`<tr class="` + string(line.Kind) + `">` + number(line.Old) + number(line.New) + "<td>" + escape(line.Lead))
		if line.Changed != "" {
			html.WriteString("<mark>" + escape(line.Changed) + "</mark>")
		}
		html.WriteString(escape(line.Tail))
		if line.Note != "" {
			html.WriteString(` <span class="badge">` + escape(line.Note) + "</span>")
		}
		html.WriteString("</td></tr>\n")
	}
	return template.HTML(html.String())
}

func number(n int) string {
	if n == 0 {
		return "<th></th>"
	}
	return "<th>" + strconv.Itoa(n) + "</th>"
}

// escape cuts a text that would swamp the page.
func escape(text string) string {
	const longest = 10_000
	if len(text) > longest {
		return escape(text[:longest]) + `<span class="badge">cut</span>`
	}
	return template.HTMLEscapeString(strings.ToValidUTF8(text, "\uFFFD"))
}
