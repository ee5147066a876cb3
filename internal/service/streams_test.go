package service

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// countedJournal counts the reads that a stream makes for itself.
type countedJournal struct {
	journal.Journal
	reads *atomic.Int64
}

func (j countedJournal) Project(ctx context.Context, uid string) (journal.Project, error) {
	j.reads.Add(1)
	return j.Journal.Project(ctx, uid)
}

func (j countedJournal) Events(ctx context.Context, uid string, query journal.EventQuery) ([]gitshelf.Event, bool, error) {
	j.reads.Add(1)
	return j.Journal.Events(ctx, uid, query)
}

func (y *yard) demandCall(demand string) access.Call {
	y.t.Helper()
	token, err := y.service.Demands.CreateToken(y.ctx, asAdmin, shelf, gitshelf.TokenRequest{Demand: demand, Access: gitshelf.AccessRead})
	y.check(err)
	caller, err := y.config.Authority.Authenticate(y.ctx, token.Token)
	y.check(err)
	return access.Call{Caller: caller}
}

// pushStream yields one push at each call.
type pushStream func() (gitshelf.Event, error, bool)

// watchPushes returns streams that have taken two pushes, and so are served by the feed.
func (y *yard) watchPushes(calls ...access.Call) (streams []pushStream, stops []func()) {
	y.t.Helper()
	for _, call := range calls {
		events, err := y.service.Events.Watch(y.ctx, call, shelf, gitshelf.EventQuery{After: y.row(shelf).Seq, Type: gitshelf.EventPush})
		y.check(err)
		next, stop := iter.Pull2(events)
		y.t.Cleanup(stop)
		streams, stops = append(streams, next), append(stops, stop)
	}
	y.pushTo(streams)
	y.pushTo(streams)
	return streams, stops
}

func (y *yard) pushTo(streams []pushStream) {
	y.t.Helper()
	pushed, err := y.put(y.service, asAdmin, "", "index/a.md", fmt.Sprint(y.row(shelf).Seq))
	y.check(err)
	for _, next := range streams {
		if got, err, _ := next(); err != nil || got.UID != pushed.UID {
			y.t.Fatalf("a stream gave event %d and %v, and should give %d", got.Seq, err, pushed.Seq)
		}
	}
}

func TestWatch_streamsShareOneRead(t *testing.T) {
	const streamCount, pushes = 200, 10
	var reads atomic.Int64
	y := newYard(t, func(c *Config) { c.Journal = countedJournal{c.Journal, &reads} })
	calls := make([]access.Call, streamCount)
	for i := range calls {
		calls[i] = y.demandCall(fmt.Sprint("d", i))
	}
	streams, _ := y.watchPushes(calls...)
	var total, most int64
	for i := range pushes {
		before := reads.Load()
		// Other demands come and go.
		y.check(y.service.Demands.RevokeToken(y.ctx, asAdmin, shelf, y.demandCall(fmt.Sprint("other", i)).Actor.Token))
		y.pushTo(streams)
		took := reads.Load() - before
		total, most = total+took, max(most, took)
	}
	// Reading alone would take two for each stream and push. One push may, if the streams get ahead of their feed.
	if total-most > streamCount*(pushes-1)/4 {
		t.Errorf("%d pushes to %d streams took %d reads, and one of them %d", pushes, streamCount, total, most)
	}
}

func TestWatch_aSharedReadGivesNothingAfterAccessEnds(t *testing.T) {
	for name, end := range map[string]func(*yard, access.Call){
		"revoked": func(y *yard, call access.Call) {
			y.check(y.service.Demands.RevokeToken(y.ctx, asAdmin, shelf, call.Actor.Token))
		},
		"expired": func(y *yard, call access.Call) { y.pass(time.Until(call.ExpiresAt) + time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			ending := y.demandCall("Ending")
			streams, _ := y.watchPushes(ending, asAdmin)
			end(y, ending)
			y.pushTo(streams[1:])
			if event, err, _ := streams[0](); !errors.Is(err, gitshelf.ErrUnauthenticated) {
				t.Errorf("the stream gave event %d and %v", event.Seq, err)
			}
		})
	}
}

func TestWatch_boundsTheStreamsOfADemand(t *testing.T) {
	y := newYard(t)
	calls := make([]access.Call, 64)
	for i := range calls {
		calls[i] = y.demandCall("greedy")
	}
	_, stops := y.watchPushes(calls...)
	if _, err := y.service.Events.Watch(y.ctx, calls[0], shelf, gitshelf.EventQuery{}); !errors.Is(err, gitshelf.ErrRateLimited) {
		t.Errorf("a stream too many gave %v", err)
	}
	y.watchPushes(y.demandCall("modest"))
	stops[0]()
	y.watchPushes(calls[0])
}
