// Package search finds text on a shelf.
package search

import (
	"embed"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

//go:embed *.html *.css
var files embed.FS

type view struct {
	gitshelf.SearchResult
	Query, Path string
	Sections    []frame.Link
	Pager       frame.Pager
}

// Register adds the page to the site.
func Register(site *frame.Site) {
	page := frame.NewPage(site.Group(files, nil), "search.html", frame.TabSearch, load)
	// As a form, so that a refusal shows the query still in its field.
	results := page.Form(func(r *frame.Request) (string, error) {
		found, err := find(r)
		if err == nil {
			err = page.Render(r, found)
		}
		return "", err
	})
	site.Get(paths.ProjectRoute+"/search", func(r *frame.Request) error {
		if strings.TrimSpace(r.Query("q")) == "" {
			return page.Show(r)
		}
		return results(r)
	})
}

func load(r *frame.Request) (view, error) {
	return view{Query: r.Query("q"), Path: r.Query("path")}, nil
}

func find(r *frame.Request) (view, error) {
	v, _ := load(r)
	offset, _ := strconv.Atoi(r.Query("after")) // anything else is the first page
	var err error
	v.SearchResult, err = r.Service.Reads.Search(r.Context(), r.Call, r.Project.Name, gitshelf.SearchQuery{Text: v.Query, Path: v.Path, Offset: offset})
	var next int
	if shown := offset + len(v.Hits); shown < v.Total {
		next = shown
	}
	v.Pager = frame.PagerTo(r, next)
	for _, section := range [][2]string{{"Everywhere", ""}, {"Rules", "rules"}, {"Index", "index"}, {"Memory", "memory"}, {"Demands", "demand"}} {
		v.Sections = append(v.Sections, frame.Link{Label: section[0], URL: r.Here("path", section[1], "after", ""), Current: section[1] == v.Path})
	}
	return v, err
}
