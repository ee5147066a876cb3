package activity

import (
	"slices"
	"strconv"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/attention"
	"github.com/gitshelf/gitshelf/web/diffview"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/narrate"
)

// diffList is a page of diffs, with the links to all that it leaves out.
type diffList struct {
	Files []linkedDiff
	// More counts the files of later pages, and Rest leads to them.
	More int
	Rest string
}

type linkedDiff struct {
	browse.FileDiff
	// Link leads to the file, and Whole to its diff alone.
	Link, Whole string
}

// newDiffList takes the address of the page that shows these changes alone.
func newDiffList(r *frame.Request, changes browse.Changes, address string, link func(browse.FileDiff) string) (list diffList) {
	for _, file := range changes.Files {
		shown := linkedDiff{FileDiff: file, Link: link(file)}
		if file.Path != r.Query("path") {
			shown.Whole = r.Site.URL.With(address, "path", file.Path)
		}
		list.Files = append(list.Files, shown)
	}
	if changes.Next > 0 {
		list.More, list.Rest = changes.Total-changes.Next, r.Site.URL.With(address, "after", strconv.Itoa(changes.Next))
	}
	return list
}

// changesView is a page that has nothing but diffs.
type changesView struct {
	Title string
	// Back leads to the demand or the item that they belong to.
	Back  frame.Link
	Diffs diffList
	Pager frame.Pager
}

// itemDiffs returns what lands with an item, and what becomes a proposal.
func itemDiffs(r *frame.Request, report attention.Report) (lands, waits diffList) {
	url, project := r.Site.URL, r.Project.Name
	link := func(file browse.FileDiff) string {
		switch {
		case file.Change == gitshelf.ChangeDeleted:
			return url.History(project, "", file.Path)
		case report.Landing != "":
			return url.Document(project, report.Landing, file.Path)
		case file.Note != "" || file.Cut:
			// No commit has the merged file yet. The pushed one shows what the diff cannot.
			return url.Document(project, report.Commit, file.Path)
		}
		return ""
	}
	address := url.Project(project, "attention", report.ID, "changes")
	return newDiffList(r, report.Lands, address, link), newDiffList(r, report.Waits, url.With(address, "held", "1"), link)
}

func loadItemChanges(r *frame.Request) (changesView, error) {
	report, err := r.Service.Attention.Report(r.Context(), r.Call, r.Project.Name, r.PathValue("id"), diffview.PageOf(r))
	lands, waits := itemDiffs(r, report)
	view := changesView{Title: "What lands with it", Diffs: lands, Pager: frame.PagerTo(r, report.Lands.Next)}
	view.Back = frame.Link{Label: narrate.Item(report.AttentionItem), URL: r.Site.URL.AttentionItem(r.Project.Name, report.ID)}
	switch {
	case report.State == gitshelf.AttentionResolved:
		view.Title = "What landed"
	case r.Query("held") != "":
		view.Title, view.Diffs, view.Pager = "What becomes a proposal", waits, frame.PagerTo(r, report.Waits.Next)
	}
	return view, err
}

// demandWork is what a demand changed on the default branch.
type demandWork struct {
	browse.Combined
	Diffs   diffList
	Reverts []gitshelf.Event
}

func loadWork(r *frame.Request, demand string, page browse.PageQuery) (work demandWork, _ error) {
	url, project := r.Site.URL, r.Project.Name
	landings, err := r.Service.Demands.Landings(r.Context(), r.Call, project, demand)
	if err != nil || len(landings) == 0 {
		return work, err
	}
	err = r.Service.Reads.Serve(r.Context(), r.Call, project, func(b browse.Browser) (err error) {
		work.Combined, err = b.Combine(r.Context(), landings, page)
		return err
	})
	work.Reverts = slices.DeleteFunc(landings, func(push gitshelf.Event) bool { return push.Reverts == "" })
	work.Diffs = newDiffList(r, work.Changes, url.Project(project, "demands", demand, "changes"),
		func(file browse.FileDiff) string { return url.History(project, "", file.Path) })
	return work, err
}

func loadDemandChanges(r *frame.Request) (changesView, error) {
	demand := r.PathValue("id")
	work, err := loadWork(r, demand, diffview.PageOf(r))
	return changesView{
		Title: "What it changed on " + r.Project.DefaultBranch, Diffs: work.Diffs, Pager: frame.PagerTo(r, work.Next),
		Back: frame.Link{Label: demand, URL: r.Site.URL.Demand(r.Project.Name, demand)},
	}, err
}
