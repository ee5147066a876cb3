package journaltest

import (
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var lessonsTests = map[string]func(fixture){"Lessons": lessons}

func lessons(f fixture) {
	type uses = map[plumbing.Hash]journal.Use
	type states = map[string]gitshelf.SourceState
	ctx, uid, other, later := f.Context(), f.create("acme/app").UID, f.create("acme/other").UID, noon.Add(time.Hour)
	f.ok(f.j.CountUses(ctx, uid, uses{hash(1): {Count: 2, Last: later}, hash(2): {Count: 1, Last: noon}}))
	f.ok(f.j.CountUses(ctx, uid, uses{hash(1): {Count: 3, Last: noon}, hash(2): {Count: 1, Last: later}}))
	f.ok(f.j.CountUses(ctx, "gone", uses{hash(1): {Count: 1, Last: noon}}))
	equal(f, "the sums", read(f.j.Uses(ctx, uid)).must(f), uses{hash(1): {Count: 5, Last: later}, hash(2): {Count: 2, Last: later}})
	equal(f, "another project's", read(f.j.Uses(ctx, other)).must(f), uses{})
	equal(f, "those of no project", read(f.j.Uses(ctx, "gone")).must(f), uses{})

	put := func(id string, state gitshelf.SourceState, asOf time.Time) {
		f.ok(f.j.PutSourceChecks(ctx, uid, []journal.SourceCheck{{ID: id, State: state, AsOf: asOf}}))
	}
	put("late report", gitshelf.SourceChanged, later)
	put("late report", gitshelf.SourceCurrent, noon)
	put("reverted", gitshelf.SourceChanged, noon)
	put("reverted", gitshelf.SourceCurrent, later)
	put("tie", gitshelf.SourceCurrent, noon)
	put("tie", gitshelf.SourceGone, noon)
	put("tie", gitshelf.SourceCurrent, noon)
	equal(f, "the stale", read(f.j.StaleSources(ctx, uid)).must(f), states{"late report": gitshelf.SourceChanged, "tie": gitshelf.SourceGone})
	equal(f, "another project's stale", read(f.j.StaleSources(ctx, other)).must(f), states{})
}
