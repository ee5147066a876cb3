package shelf

import (
	"errors"
	"html/template"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/markup"
)

// What one page holds of a text.
const (
	linesPerPage = 1000
	bytesPerPage = 256 << 10
	longestLine  = 20_000
	// linesAbove is how many come before a line that cannot be on a page of the usual length.
	linesAbove = 10
)

type documentView struct {
	Place place
	browse.Document
	// Mode is "rendered", "source" or "blame".
	Mode      string
	Last      *browse.Revision
	Generated bool
	Editable  bool
	IsImage   bool
	LineCount int
	Body      body
	Blame     []blameRun
	Pager     frame.Pager
}

// body is a text as rendered Markdown, or else as lines.
type body struct {
	Rendered bool
	HTML     template.HTML
	Lines    []line
	// Next is how many lines the next page skips, or 0.
	Next   int
	Notice string
}

type line struct {
	Number int
	HTML   template.HTML
}

func (p *pages) loadDocument(r *frame.Request) (documentView, error) {
	view := documentView{Place: placeOf(r), Mode: "source"}
	if err := look(r, func(b browse.Browser) error { return view.read(r, b) }); err != nil {
		return view, err
	}
	if r.Query("line") != "" {
		return view, elsewhere(view.Place.Link("doc", "view", "source", "after", view.pageWith(r.Query("line"), linesPerPage)))
	}
	if (view.Markdown || view.IsImage) && r.Query("view") != "source" {
		view.Mode = "rendered"
	}
	// After the repository is given back, since rendering may have to wait.
	if !view.IsImage || view.Mode == "source" {
		view.Body = p.bodyOf(r, view.Place, view.Document, view.Mode == "rendered", skipped(r))
	}
	view.Pager = frame.PagerTo(r, view.Body.Next)
	return view, nil
}

// pageWith returns the "after" of a page that has the line, where pages hold at
// least that many short lines. A line that the file lacks is taken for its last.
func (v *documentView) pageWith(line string, perPage int) string {
	number, _ := strconv.Atoi(line) // what is no number leads to the first page
	above := max(min(number, v.LineCount)-1, 0)
	skip := above - above%perPage
	if _, next, _ := pageOfText(v.Text, skip); next != 0 && next <= above {
		skip = above - linesAbove
	}
	if skip <= 0 {
		return ""
	}
	return strconv.Itoa(skip)
}

func (v *documentView) read(r *frame.Request, b browse.Browser) (err error) {
	if v.Document, err = open(b, v.Place); err != nil {
		return err
	}
	if v.Type == gitshelf.EntryFolder {
		return elsewhere(v.Place.Link("tree"))
	}
	v.Place.checkBranch(r, b)
	v.Generated, v.Editable = b.IsGenerated(v.Path), checkEditable(b, v.Document) == nil
	v.IsImage = v.Type == gitshelf.EntryFile && imageType(v.Path) != ""
	v.LineCount = strings.Count(v.Text, "\n")
	if v.Text != "" && !strings.HasSuffix(v.Text, "\n") {
		v.LineCount++
	}
	v.Last, err = b.LastChange(r.Context(), v.Commit, v.Path)
	return err
}

func (p *pages) bodyOf(r *frame.Request, at place, document browse.Document, render bool, skip int) (b body) {
	if render && document.Markdown {
		var err error
		switch b.HTML, err = p.markup.Markdown(r.Context(), document.Text, at.forMarkup()); {
		case err == nil:
			return body{Rendered: true, HTML: b.HTML}
		case errors.Is(err, markup.ErrTooLong):
			b.Notice = "This document is too long to render, so here is its source. "
		default:
			b.Notice = "This document would take too long to render, so here is its source. "
		}
	}
	text, next, cut := pageOfText(document.Text, skip)
	b.Next = next
	if cut {
		b.Notice += "Very long lines are cut; the raw file has them whole."
	}
	for i, html := range p.markup.Lines(r.Context(), at.Name(), text) {
		b.Lines = append(b.Lines, line{Number: skip + i + 1, HTML: html})
	}
	return b
}

func pageOfText(text string, skip int) (_ string, next int, cut bool) {
	var page strings.Builder
	seen := 0
	for line := range strings.Lines(text) {
		seen++
		if seen <= skip {
			continue
		}
		if seen > skip+linesPerPage || page.Len() > bytesPerPage {
			return page.String(), seen - 1, cut
		}
		if len(line) > longestLine {
			line, cut = strings.ToValidUTF8(line[:longestLine], "")+"…\n", true
		}
		page.WriteString(line)
	}
	return page.String(), 0, cut
}
