package replicas

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// reader is a program that keeps a copy of the shelf's events, and does as a refusal says.
type reader struct {
	// sendsUID is false for a program that saves nothing but the number.
	sendsUID bool
	query    gitshelf.EventQuery
	events   []gitshelf.Event
}

// readOn reads one page, and reports whether that was the last.
func (r *reader) readOn(ctx context.Context, api *client.Client) (caughtUp bool) {
	page, err := api.Events(ctx, shelf, r.query)
	if errors.Is(err, gitshelf.ErrConflict) {
		_, after, _ := strings.Cut(err.Error(), "--after ")
		r.query = gitshelf.EventQuery{}
		_, _ = fmt.Sscan(after, &r.query.After)
		r.dropAfter(r.query.After)
	}
	if err != nil {
		return false
	}
	r.events, r.query.After = append(r.events, page.Events...), page.Next
	if r.sendsUID {
		r.query.UID = page.UID
	}
	return !page.More
}

func (r *reader) dropAfter(seq int64) {
	r.events = slices.DeleteFunc(r.events, func(event gitshelf.Event) bool { return event.Seq > seq })
}

func (r *reader) check(x *trial) {
	testbed.Eventually(x.t, "the reader catches up", func() bool { return r.readOn(x.t.Context(), x.API) })
	want := x.Events(shelf, "")
	if !slices.EqualFunc(r.events, want, func(a, b gitshelf.Event) bool { return a.UID == b.UID }) {
		x.t.Errorf("a reader (sendsUID %v) has %d events, which are not the journal's %d", r.sendsUID, len(r.events), len(want))
	}
}
