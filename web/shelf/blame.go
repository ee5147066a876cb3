package shelf

import (
	"slices"

	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/web/frame"
)

// runsPerPage keeps a page quick when each line is another commit's.
const runsPerPage = 200

// blameRun is adjacent lines of one commit.
type blameRun struct {
	// Record is nil when the search ended before finding it.
	Record *browse.Record
	Lines  []line
}

func (p *pages) loadBlame(r *frame.Request) (documentView, error) {
	view, skip := documentView{Place: placeOf(r), Mode: "blame"}, skipped(r)
	var commits []odb.ID
	var records map[string]*browse.Record
	err := look(r, func(b browse.Browser) (err error) {
		switch err := view.read(r, b); {
		case err == nil && r.Query("line") != "":
			return elsewhere(view.Place.Link("blame", "after", view.pageWith(r.Query("line"), runsPerPage)))
		case err != nil || view.LineCount > browse.MaxBlameLines:
			return err
		}
		if commits, err = b.Blame(r.Context(), p.memo, view.Document); err != nil {
			return err
		}
		commits = firstRuns(commits[min(skip, len(commits)):])
		records, err = recordsOf(r, b, commits)
		return err
	})
	if err != nil {
		return view, err
	}
	view.Body = p.bodyOf(r, view.Place, view.Document, false, skip)
	if view.LineCount > browse.MaxBlameLines {
		view.Body.Notice = "This file has too many lines to blame here. Its history says who changed it."
	} else {
		view.groupLines(commits, records)
	}
	view.Pager = frame.PagerTo(r, view.Body.Next)
	return view, nil
}

// firstRuns cuts the lines' commits to what a page holds.
func firstRuns(commits []odb.ID) []odb.ID {
	runs := 0
	for i, commit := range commits {
		if i > 0 && commit != commits[i-1] {
			runs++
		}
		if runs == runsPerPage || i == linesPerPage {
			return commits[:i]
		}
	}
	return commits
}

func recordsOf(r *frame.Request, b browse.Browser, commits []odb.ID) (map[string]*browse.Record, error) {
	var distinct []odb.ID
	for _, commit := range commits {
		if !commit.IsZero() && !slices.Contains(distinct, commit) {
			distinct = append(distinct, commit)
		}
	}
	records, err := b.Records(r.Context(), distinct...)
	byID := map[string]*browse.Record{}
	for i := range records {
		byID[records[i].ID] = &records[i]
	}
	return byID, err
}

func (v *documentView) groupLines(commits []odb.ID, records map[string]*browse.Record) {
	for i, line := range v.Body.Lines {
		if i == len(commits) {
			v.Body.Next = line.Number - 1
			return
		}
		if i == 0 || commits[i] != commits[i-1] {
			v.Blame = append(v.Blame, blameRun{Record: records[commits[i].String()]})
		}
		run := &v.Blame[len(v.Blame)-1]
		run.Lines = append(run.Lines, line)
	}
}
