package activity

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/web/frame"
)

// livePatience is well under the minute after which proxies drop a silent answer.
const livePatience = 20 * time.Second

// update answers one request of a live timeline. The browser keeps the cursor
// and the server nothing, so any replica can answer the next.
type update struct {
	// Through is the next request's "after".
	Through int64 `json:"through"`
	// Rows and Chart are HTML, when something matched.
	Rows  string `json:"rows,omitempty"`
	Chart string `json:"chart,omitempty"`
	// More says that further events exist already.
	More bool `json:"more,omitempty"`
	// Replaced says that the page shows a history that is no more.
	Replaced bool `json:"replaced,omitempty"`
	Stopping bool `json:"stopping,omitempty"`
}

// serveLive answers with what followed the URL's "after". With "wait" it first
// waits a while for that.
func serveLive(r *frame.Request, page *frame.Page[timelineView]) error {
	after, err := place(r)
	if err != nil {
		return err
	}
	if r.Query("wait") != "" && after == r.Project.Seq {
		awaitEvent(r, after)
	}
	next := update{Through: after, Stopping: true}
	if r.Draining.Err() == nil {
		if next, err = updateAfter(r, page, after); err != nil {
			return err
		}
		// After the read, so that nothing written after a sign-out gets out.
		if err := r.CheckSession(); err != nil {
			return err
		}
	}
	r.Writer.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(r.Writer).Encode(next)
}

// awaitEvent also returns when the viewer's access ends, which the read after it reports.
func awaitEvent(r *frame.Request, after int64) {
	ctx, cancel := context.WithTimeout(r.Context(), livePatience)
	defer cancel()
	defer context.AfterFunc(r.Draining, cancel)()
	if events, err := r.Service.Events.Watch(ctx, r.Call, r.Project.Name, gitshelf.EventQuery{After: after, Limit: 1}); err == nil {
		for range events { //nolint:errcheck // an error ends the wait too, and the caller reads anew
			return
		}
	}
}

func updateAfter(r *frame.Request, page *frame.Page[timelineView], after int64) (update, error) {
	filter := filterOf(r)
	epoch, _ := strconv.ParseInt(r.Query("epoch"), 10, 64) // no project has epoch 0
	since, err := r.Service.Events.TimelineSince(r.Context(), r.Call, r.Project.Name, filter, after, epoch)
	if errors.Is(err, gitshelf.ErrConflict) {
		return update{Replaced: true}, nil
	}
	next := update{Through: since.Through, More: since.Through < r.Project.Seq}
	if err != nil || len(since.Events) == 0 {
		return next, err
	}
	latest, err := r.Service.Events.Timeline(r.Context(), r.Call, r.Project.Name, events.TimelineQuery{EventFilter: filter, Through: since.Through, Limit: 1})
	if err != nil {
		return next, err
	}
	view := timelineView{Rows: newRows(r, since.Events), Chart: newSparkline(latest.Times, latest.Partial, time.Now())}
	rows, rowsErr := page.Fragment(r, "new-rows", view)
	chart, chartErr := page.Fragment(r, "chart", view)
	next.Rows, next.Chart = string(rows), string(chart)
	return next, errors.Join(rowsErr, chartErr)
}
