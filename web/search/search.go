// Package search finds text on a shelf, or on all that the viewer may read.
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

// Register adds the pages to the site.
func Register(site *frame.Site) {
	group := site.Group(files, nil)
	site.Get(paths.ProjectRoute+"/search", searching(frame.NewPage(group, "search.html", frame.TabSearch, load), find))
	site.Get("/search", searching(frame.NewPage(group, "all.html", frame.TabSearchAll, loadAll), findAll))
}

// searching shows the page as it loads if there is no query, and otherwise what find makes of that.
func searching[View any](page *frame.Page[View], find func(*frame.Request) (View, error)) frame.Handler {
	// As a form, so that a refusal shows the query still in its field.
	results := page.Form(func(r *frame.Request) (string, error) {
		found, err := find(r)
		if err == nil {
			err = page.Render(r, found)
		}
		return "", err
	})
	return func(r *frame.Request) error {
		if strings.TrimSpace(r.Query("q")) == "" {
			return page.Show(r)
		}
		return results(r)
	}
}

func load(r *frame.Request) (view, error) {
	return view{Query: r.Query("q"), Path: r.Query("path")}, nil
}

func find(r *frame.Request) (view, error) {
	v, _ := load(r)
	offset, _ := strconv.Atoi(r.Query("after")) // anything else is the first page
	var err error
	v.SearchResult, err = r.Service.Reads.Search(r.Context(), r.Call, r.Project.Name, gitshelf.SearchQuery{Text: v.Query, Path: v.Path, Offset: offset})
	v.Pager, v.Sections = pager(r, offset+len(v.Hits), v.Total), sections(r)
	return v, err
}

func pager(r *frame.Request, shown, total int) frame.Pager {
	if shown >= total {
		return frame.PagerTo(r, 0)
	}
	return frame.PagerTo(r, shown)
}

func sections(r *frame.Request) (links []frame.Link) {
	for _, section := range [][2]string{{"Everywhere", ""}, {"Rules", "rules"}, {"Index", "index"}, {"Memory", "memory"}, {"Demands", "demand"}} {
		links = append(links, frame.Link{Label: section[0], URL: r.Here("path", section[1], "after", ""), Current: section[1] == r.Query("path")})
	}
	return links
}
