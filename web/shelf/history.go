package shelf

import (
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/web/diffview"
	"github.com/gitshelf/gitshelf/web/frame"
)

const refsPerPage = 50

// signature is the dot of the templates that say who made a commit.
type signature struct {
	browse.Record
	Project string
}

func signed(project gitshelf.Project, record browse.Record) signature {
	return signature{Record: record, Project: project.Name}
}

type historyView struct {
	Place place
	browse.Trail
	Pager frame.Pager
}

func loadHistory(r *frame.Request) (historyView, error) {
	view := historyView{Place: placeOf(r)}
	start := view.Place.Ref
	if skipped(r) > 0 && r.Query("from") != "" {
		start = r.Query("from")
	}
	err := look(r, func(b browse.Browser) (err error) {
		view.Trail, err = b.Trail(r.Context(), start, view.Place.Path, skipped(r))
		return err
	})
	view.Pager = frame.PagerTo(r, view.Next)
	if view.Next > 0 {
		view.Pager.Next = r.Site.URL.With(view.Pager.Next, "from", view.Commit)
	}
	return view, err
}

// changesView is a commit, or with no Record a comparison of two.
type changesView struct {
	Place  place
	Record *browse.Record
	browse.Changes
	Pager frame.Pager
}

func loadCommit(r *frame.Request) (view changesView, _ error) {
	err := look(r, func(b browse.Browser) (err error) {
		if view.Changes, err = b.CommitChanges(r.Context(), r.PathValue("id"), diffview.PageOf(r)); err != nil {
			return err
		}
		records, err := b.Records(r.Context(), plumbing.NewHash(view.To))
		if err == nil {
			view.Record = &records[0]
		}
		return err
	})
	return view.placed(r), err
}

func loadComparison(r *frame.Request) (view changesView, _ error) {
	err := look(r, func(b browse.Browser) (err error) {
		view.Changes, err = b.Changes(r.Context(), browse.ChangeQuery{From: r.Query("from"), To: r.Query("to"), PageQuery: diffview.PageOf(r)})
		return err
	})
	return view.placed(r), err
}

func (v changesView) placed(r *frame.Request) changesView {
	v.Place, v.Pager = placeOf(r).On(v.To).At(r.Query("path")), frame.PagerTo(r, v.Next)
	return v
}

// FileLink leads to a changed file, on the side that has it.
func (v changesView) FileLink(file browse.FileDiff) string {
	at := v.Place.At(file.Path)
	if file.Change == gitshelf.ChangeDeleted {
		if v.OfMerge {
			return "" // either parent may have had it
		}
		at = at.On(v.From)
	}
	return at.Link("doc")
}

type branchesView struct {
	Refs  []refRow
	Pager frame.Pager
}

type refRow struct {
	Place            place
	IsTag, IsDefault bool
	Record           browse.Record
}

func loadBranches(r *frame.Request) (view branchesView, _ error) {
	err := look(r, func(b browse.Browser) error {
		refs, skip := branchesAndTags(b.Snapshot), skipped(r)
		view.Pager = frame.PagerTo(r, 0)
		if len(refs) > skip+refsPerPage {
			view.Pager = frame.PagerTo(r, skip+refsPerPage)
		}
		var commits []plumbing.Hash
		for _, ref := range refs[min(skip, len(refs)):min(skip+refsPerPage, len(refs))] {
			commit, kind, err := b.Store.Peel(ref.ID)
			if err != nil {
				return err
			}
			if kind == plumbing.CommitObject {
				commits, view.Refs = append(commits, commit), append(view.Refs, rowOf(r, b, ref.Name))
			}
		}
		records, err := b.Records(r.Context(), commits...)
		for i, record := range records {
			view.Refs[i].Record = record
		}
		return err
	})
	return view, err
}

// branchesAndTags puts the default branch first.
func branchesAndTags(snapshot *repo.Snapshot) repo.Refs {
	refs := slices.Concat(snapshot.Refs().Under("refs/heads/"), snapshot.Refs().Under("refs/tags/"))
	for at, ref := range refs {
		if ref.Name == snapshot.Head() {
			return slices.Insert(slices.Delete(refs, at, at+1), 0, ref)
		}
	}
	return refs
}

func rowOf(r *frame.Request, b browse.Browser, name string) refRow {
	row := refRow{IsTag: strings.HasPrefix(name, "refs/tags/"), IsDefault: name == b.Snapshot.Head()}
	// A tag keeps its full name, as a branch of the same one would win.
	name = strings.TrimPrefix(name, "refs/heads/")
	if row.IsDefault {
		name = ""
	}
	row.Place = placeOf(r).On(name).At(r.Query("path"))
	return row
}
