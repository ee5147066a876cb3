package journaltest

import (
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func eventsQueries(f fixture) {
	const push = gitshelf.EventPush
	one, two := gitshelf.Actor{Demand: "D1", Token: "t1"}, gitshelf.Actor{Demand: "d2"}
	write := writeTo(newProject("acme/app"),
		gitshelf.Event{Type: gitshelf.EventProjectCreated},
		gitshelf.Event{Type: gitshelf.EventTokenCreated, Actor: two, Grant: &gitshelf.Token{Demand: "D1"}},
		gitshelf.Event{Type: push, Actor: one, Commits: []gitshelf.Commit{}, Paths: []gitshelf.PathChange{{Path: "a"}}},
		gitshelf.Event{Type: push, Actor: two},
		gitshelf.Event{Type: gitshelf.EventAttentionResolved, Actor: two, Attention: &gitshelf.AttentionItem{Demand: "D1"}},
		gitshelf.Event{Type: push, Actor: one},
		gitshelf.Event{Type: gitshelf.EventDemandClosed, Actor: two, Demand: "D1"},
	)
	uid := f.append(write).UID
	f.append(writeTo(newProject("acme/other"), gitshelf.Event{Type: push, Actor: one}))
	events, _ := f.events(uid, journal.EventQuery{Limit: 100})
	equal(f, "events", events, write.Events)

	type page struct {
		seqs []int64
		more bool
	}
	for query, want := range map[journal.EventQuery]page{
		{}:                                   {seqRange(1, 7), false},
		{Limit: 7}:                           {seqRange(1, 7), false},
		{After: 2, Limit: 2}:                 {[]int64{3, 4}, true},
		{After: 7}:                           {},
		{Type: push, Limit: 3}:               {[]int64{3, 4, 6}, false},
		{Type: push, Limit: 2}:               {[]int64{3, 4}, true},
		{Demand: "D1"}:                       {[]int64{2, 3, 5, 6, 7}, false},
		{Demand: "d1", After: 5}:             {[]int64{6, 7}, false},
		{Demand: "d2"}:                       {[]int64{4}, false},
		{Demand: "D1", Type: push}:           {[]int64{3, 6}, false},
		{Latest: true, Limit: 2}:             {[]int64{6, 7}, true},
		{Latest: true, Limit: 2, After: 5}:   {[]int64{6, 7}, false},
		{Latest: true, Limit: 2, Type: push}: {[]int64{4, 6}, true},
	} {
		events, more := f.events(uid, query)
		equal(f, describe(query), page{pluck(events, eventSeq), more}, want)
	}
}

func eventsBoundedBytes(f fixture) {
	var events []gitshelf.Event
	for _, size := range []int{5 << 20, 3 << 20, 1, 3 << 20} {
		events = append(events, gitshelf.Event{Type: gitshelf.EventPush, Options: []string{strings.Repeat("x", size)}})
	}
	uid := f.append(writeTo(newProject("acme/app"), events...)).UID
	var pages [][]int64
	for after, more := int64(0), true; more; after = events[len(events)-1].Seq {
		if events, more = f.events(uid, journal.EventQuery{After: after, Limit: 100}); len(events) == 0 {
			f.Fatalf("the page after %d is empty", after)
		}
		pages = append(pages, pluck(events, eventSeq))
	}
	equal(f, "pages", pages, [][]int64{{1}, {2, 3}, {4}})
}
