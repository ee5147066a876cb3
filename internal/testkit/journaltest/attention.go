package journaltest

import (
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	pending  = gitshelf.AttentionPending
	opened   = gitshelf.AttentionOpen
	resolved = gitshelf.AttentionResolved
)

func item(id, owner string, state gitshelf.AttentionState) journal.AttentionItem {
	return journal.AttentionItem{Owner: owner, Outstanding: []string{"rules/b.md"}, AttentionItem: gitshelf.AttentionItem{
		ID: id, Kind: gitshelf.AttentionConflict, State: state, Demand: "d1",
		Paths: []string{"rules/a.md", "rules/b.md"}, CreatedAt: noon, OpensAt: noon,
	}}
}

func (f fixture) raise(project journal.Project, items ...journal.AttentionItem) journal.Project {
	f.Helper()
	write := writeTo(project)
	write.Attention = items
	return f.append(write)
}

func attentionQueries(f fixture) {
	type states = []gitshelf.AttentionState
	a, b, c, d := item("a", "x", opened), item("b", "y", pending), item("c", "x", resolved), item("d", "x", pending)
	project := f.raise(f.raise(f.create("acme/app"), d, item("c", "y", pending), b, a), c)
	f.raise(f.create("acme/other"), item("e", "x", pending))
	for _, test := range []struct {
		query journal.AttentionQuery
		want  []journal.AttentionItem
	}{
		{journal.AttentionQuery{}, []journal.AttentionItem{a, b, c, d}},
		{journal.AttentionQuery{After: "a", Limit: 2}, []journal.AttentionItem{b, c}},
		{journal.AttentionQuery{Owner: "x", After: "a"}, []journal.AttentionItem{c, d}},
		{journal.AttentionQuery{States: states{pending, pending}}, []journal.AttentionItem{b, d}},
		{journal.AttentionQuery{States: states{pending, resolved}, Limit: 2}, []journal.AttentionItem{b, c}},
		{journal.AttentionQuery{States: states{pending, opened}, Owner: "x"}, []journal.AttentionItem{a, d}},
		{journal.AttentionQuery{States: states{pending, opened}, After: "b"}, []journal.AttentionItem{d}},
	} {
		equal(f, describe(test.query), read(f.j.Attention(f.Context(), project.UID, test.query)).must(f), test.want)
	}
}

func dueAttention(f fixture) {
	expectDue := func(what string, now time.Time, want ...string) {
		f.Helper()
		due := read(f.j.ProjectsWithDueAttention(f.Context(), now)).must(f)
		equal(f, what, slices.Sorted(slices.Values(due)), slices.Sorted(slices.Values(want)))
	}
	later := item("a", "x", pending)
	later.OpensAt = noon.Add(time.Minute)
	project := f.raise(f.create("acme/app"), item("a", "x", pending), item("b", "x", pending))
	other := f.raise(f.create("acme/other"), later, item("b", "x", opened), item("c", "x", resolved))

	expectDue("too early", noon.Add(-1))
	expectDue("on time", noon, project.UID)
	expectDue("later", later.OpensAt, project.UID, other.UID)
	project = f.raise(f.setDeleted(project, noon), item("b", "x", pending))
	expectDue("deleted", noon)
	project = f.setDeleted(project, time.Time{})
	expectDue("restored", noon, project.UID)
	f.raise(project, item("a", "x", opened), item("b", "x", resolved))
	expectDue("dealt with", noon)
}
