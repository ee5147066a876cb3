package journaltest

import (
	"fmt"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var overviewsTests = map[string]func(fixture){
	"FindEvents_filters": findEventsFilters,
	"FindEvents_effort":  findEventsEffort,
	"EventsAt":           eventsAt,
	"RecentDemands":      recentDemands,
	"Inbox":              inbox,
}

func markSeq(mark journal.EventMark) int64 { return mark.Seq }

func pushOf(actor gitshelf.Actor, paths ...string) gitshelf.Event {
	return gitshelf.Event{Type: gitshelf.EventPush, Actor: actor, Paths: pluck(paths, func(path string) gitshelf.PathChange {
		return gitshelf.PathChange{Path: path}
	})}
}

func findEventsFilters(f fixture) {
	ada := gitshelf.Actor{Demand: "D1", Person: gitshelf.Person{Name: "Ada", Email: "Ada@example.com"}}
	odd, many := "rules/\xff\x00"+strings.Repeat("x", 9000), []string{}
	for i := range 250 {
		many = append(many, fmt.Sprintf("index/%d.md", i))
	}
	uid := f.append(writeTo(newProject("acme/app"),
		gitshelf.Event{Type: gitshelf.EventTokenCreated, Grant: &gitshelf.Token{Demand: "D1", Person: ada.Person}},
		pushOf(ada, "memory/a/b.md", "memory/a/c.md"),
		pushOf(gitshelf.Actor{Demand: "d2"}, "memory/ab.md", odd),
		gitshelf.Event{Type: gitshelf.EventAttentionOpened, Attention: &gitshelf.AttentionItem{Demand: "d2", Paths: []string{"memory/a/b.md"}}},
		pushOf(ada, many...),
	)).UID
	f.append(writeTo(newProject("acme/other"), pushOf(ada, "memory/a/b.md")))
	for filter, want := range map[journal.EventFilter][]int64{
		{}:                          {5, 4, 3, 2, 1},
		{Type: "push"}:              {5, 3, 2},
		{Type: "attention"}:         {4},
		{Type: "token.created"}:     {1},
		{Type: "token.revoked"}:     nil,
		{Demand: "d1"}:              {5, 2, 1},
		{Person: "ADA"}:             {5, 2, 1},
		{Person: "ada@example.com"}: {5, 2, 1},
		{Path: "memory"}:            {4, 3, 2},
		{Path: "memory/a"}:          {4, 2},
		{Path: "memory/a/c.md"}:     {2},
		{Path: odd}:                 {3},
		{Path: "index/249.md"}:      {5},
		{Path: "push"}:              nil,
		{Path: "memory", Type: "push", Demand: "D1", Person: "ada"}: {2},
	} {
		found := read(f.j.FindEvents(f.Context(), uid, journal.EventSearch{EventFilter: filter, Through: 5})).must(f)
		equal(f, fmt.Sprintf("%.60q", filter), pluck(found.Marks, markSeq), want)
	}
	found := read(f.j.FindEvents(f.Context(), uid, journal.EventSearch{After: 2, Through: 3})).must(f)
	equal(f, "a range", found, journal.EventMatches{Marks: []journal.EventMark{{Seq: 3, Time: noon}}})
}

func findEventsEffort(f fixture) {
	events := []gitshelf.Event{pushOf(gitshelf.Actor{Demand: "busy"}, "rules/rare.md")}
	for range 9 {
		events = append(events, pushOf(gitshelf.Actor{Demand: "busy"}, "memory/common.md"))
	}
	uid := f.append(writeTo(newProject("acme/app"), events...)).UID
	expect := func(filter journal.EventFilter, through, unsearched int64, want ...int64) {
		f.Helper()
		found := read(f.j.FindEvents(f.Context(), uid, journal.EventSearch{EventFilter: filter, Through: through, Effort: 3})).must(f)
		equal(f, describe(filter), pluck(found.Marks, markSeq), want)
		equal(f, "unsearched", found.Unsearched, unsearched)
	}
	expect(journal.EventFilter{Demand: "busy", Path: "memory"}, 10, 7, 10, 9, 8)
	expect(journal.EventFilter{Demand: "busy", Path: "memory"}, 4, 0, 4, 3, 2)
	expect(journal.EventFilter{Demand: "busy", Path: "rules", Type: "push"}, 10, 0, 1)
}

func eventsAt(f fixture) {
	big := gitshelf.Event{Type: gitshelf.EventPush, Options: []string{strings.Repeat("x", 3<<20)}}
	uid := f.append(writeTo(newProject("acme/app"), pushOf(gitshelf.Actor{}), big, pushOf(gitshelf.Actor{}), big)).UID
	for _, test := range [][2][]int64{{nil, nil}, {{1, 3}, {1, 3}}, {{3, 1}, {3, 1}}, {{4, 3, 2, 1}, {4, 3}}} {
		equal(f, describe(test[0]), pluck(read(f.j.EventsAt(f.Context(), uid, test[0])).must(f), eventSeq), test[1])
	}
}

func recentDemands(f fixture) {
	put := func(project journal.Project, demands ...gitshelf.Demand) journal.Project {
		write := writeTo(project)
		write.Demands = pluck(demands, func(demand gitshelf.Demand) journal.Demand { return journal.Demand{Demand: demand} })
		return f.append(write)
	}
	opened := func(id string) gitshelf.Demand {
		return gitshelf.Demand{ID: id, State: gitshelf.DemandOpen, OpenedAt: noon}
	}
	pushed, closed := opened("a"), opened("d")
	pushed.LastPushAt, closed.State, closed.ClosedAt = noon.Add(time.Hour), gitshelf.DemandClosed, noon
	uid := put(put(f.create("acme/app"), opened("a"), opened("b"), opened("C"), opened("d")), pushed, closed).UID
	for query, want := range map[journal.DemandQuery][]string{
		{State: gitshelf.DemandOpen}:                                  {"a", "C", "b"},
		{State: gitshelf.DemandOpen, Limit: 1}:                        {"a"},
		{State: gitshelf.DemandOpen, BeforeTime: noon, BeforeID: "C"}: {"b"},
		{State: gitshelf.DemandClosed}:                                {"d"},
	} {
		rows := read(f.j.RecentDemands(f.Context(), uid, query)).must(f)
		equal(f, describe(query), pluck(rows, func(row journal.Demand) string { return row.ID }), want)
	}
}

func inbox(f fixture) {
	f.raise(f.create("acme/app"), item("a", "x", opened), item("d", "x", opened), item("e", "x", pending), item("f", "x", resolved))
	other := f.raise(f.create("acme-two/app"), item("b", "x", opened))
	f.raise(f.create("zeta/app"), item("c", "x", opened))
	f.setDeleted(f.raise(f.create("acme/gone"), item("g", "x", opened)), noon)

	everything, acme := journal.Reach{All: true}, journal.Reach{Scopes: []journal.Scope{{Org: "acme"}}}
	both := journal.Reach{Scopes: []journal.Scope{{Org: "acme"}, {ProjectUID: other.UID}}}
	for _, test := range []struct {
		query journal.InboxQuery
		want  []string
	}{
		{journal.InboxQuery{Reach: everything, State: opened}, []string{"acme/app d", "zeta/app c", "acme-two/app b", "acme/app a"}},
		{journal.InboxQuery{Reach: everything, State: pending}, []string{"acme/app e"}},
		{journal.InboxQuery{Reach: acme, State: opened}, []string{"acme/app d", "acme/app a"}},
		{journal.InboxQuery{Reach: both, State: opened, Before: "d", Limit: 1}, []string{"acme-two/app b"}},
		{journal.InboxQuery{State: opened}, nil},
	} {
		items := read(f.j.Inbox(f.Context(), test.query)).must(f)
		equal(f, describe(test.query), pluck(items, func(item journal.InboxItem) string { return item.Project + " " + item.ID }), test.want)
	}
	equal(f, "counts", read(f.j.CountAttention(f.Context(), both, opened)).must(f), map[string]int{"acme/app": 2, "acme-two/app": 1})
	equal(f, "counts of nothing", read(f.j.CountAttention(f.Context(), journal.Reach{}, opened)).must(f), map[string]int{})
}
