// Package activity shows what happened and what needs a person: the timeline,
// demands, lessons and attention items.
package activity

import (
	"embed"
	"html/template"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/web/diffview"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

//go:embed templates assets
var files embed.FS

// Register adds the pages to the site.
func Register(site *frame.Site) {
	group := site.Group(files, template.FuncMap{"diff": diffview.File})
	diffview.AddStyles(group)
	registerTimeline(site, group)
	registerDemands(site, group)
	registerLessons(site, group)
	registerAttention(site, group)
}

// cut returns the first of a list, and how many it left out.
func cut[T any](all []T, most int) (shown []T, more int) {
	shown = all[:min(len(all), most)]
	return shown, len(all) - len(shown)
}

type timelineView struct {
	Filter   events.Filter
	Filtered bool
	Types    []family
	Rows     []row
	Pager    frame.Pager
	// Only the first page has a chart and is live. Live is where its script asks
	// for what followed Through.
	Chart   sparkline
	Live    string
	Through int64
}

func registerTimeline(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "timeline.html", frame.TabTimeline, loadTimeline)
	site.Get(paths.ProjectRoute+"/timeline", page.Show)
	site.Get(paths.ProjectRoute+"/timeline/live", func(r *frame.Request) error { return serveLive(r, page) })
}

func loadTimeline(r *frame.Request) (view timelineView, _ error) {
	through, err := place(r)
	if err != nil {
		return view, err
	}
	view.Filter = filterOf(r)
	page, err := r.Service.Events.Timeline(r.Context(), r.Call, r.Project.Name, events.TimelineQuery{EventFilter: view.Filter, Through: through})
	if err != nil {
		return view, err
	}
	view.Filtered, view.Types = view.Filter != events.Filter{}, typesWith(view.Filter.Type)
	view.Rows, view.Pager, view.Through = newRows(r, page.Events), frame.PagerTo(r, page.Older), page.Through
	if through == 0 {
		f := view.Filter
		view.Live = r.Site.URL.With(r.Site.URL.Project(r.Project.Name, "timeline", "live"),
			"epoch", strconv.FormatInt(page.Epoch, 10), "demand", f.Demand, "person", f.Person, "path", f.Path, "type", f.Type)
		view.Chart = newSparkline(page.Times, page.Partial, time.Now())
	}
	return view, nil
}

func filterOf(r *frame.Request) events.Filter {
	field := func(name string) string { return strings.TrimSpace(r.Query(name)) }
	return events.Filter{Demand: field("demand"), Person: field("person"), Path: strings.Trim(field("path"), "/"), Type: field("type")}
}

// typesWith is the menu, which also holds a type that only the address names.
func typesWith(chosen string) []family {
	if chosen == "" || slices.ContainsFunc(families, func(f family) bool { return f.Type == chosen }) {
		return families
	}
	return append(slices.Clone(families), family{Type: chosen, Label: chosen})
}

// place is the event's number in the URL's "after", or 0.
func place(r *frame.Request) (int64, error) {
	if r.Query("after") == "" {
		return 0, nil
	}
	seq, err := strconv.ParseInt(r.Query("after"), 10, 64)
	if err != nil || seq < 0 {
		return 0, refusal.Invalid("the list has no such place").Fix("start again from its first page")
	}
	return seq, nil
}
