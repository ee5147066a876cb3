package journaltest

import (
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var purgesTests = map[string]func(fixture){
	"Purge_replacesHistory": purgeReplacesHistory,
	"Purge_renames":         purgeRenames,
	"Purge_renamesOnlyIDs":  purgeRenamesOnlyIDs,
}

func purgeOf(project journal.Project, purge journal.Purge, events ...gitshelf.Event) journal.Write {
	project.Epoch++
	write := writeTo(project, events...)
	write.Purge, write.Packs = &purge, []journal.Pack{blobPack("new")}
	return write
}

func purgeReplacesHistory(f fixture) {
	ctx := f.Context()
	other := f.push(f.create("acme/other"), blobPack("others"))
	project := f.push(f.create("acme/app"), blobPack("pushed"), journal.Pack{Checksum: hash(9), Size: 4, Data: []byte("leak")})
	f.ok(f.j.AddCheckpoint(ctx, project.UID, project.Epoch, journal.Checkpoint{Seq: project.Seq, Packs: []journal.Pack{blobPack("checkpoint")}}))
	old := f.push(project, blobPack("later"))

	purge := journal.Purge{
		Paths: []string{"a"}, Rewritten: map[plumbing.Hash]plumbing.Hash{hash(1): hash(2), hash(3): {}},
		Blobs: []plumbing.Hash{hash(4)}, LFS: []string{"oid"}, OldPacks: []string{"unnamed", "later"},
	}
	write := purgeOf(old, purge)
	write.Refs = []journal.RefChange{{Name: "refs/heads/main", Old: hash(1), New: hash(2)}, {Name: "refs/tags/gone", Old: hash(3)}}
	project = f.append(write)

	equal(f, "entries", read(f.j.Entries(ctx, project.UID, 0, project.Seq)).must(f), []journal.Entry{{Seq: project.Seq, Packs: write.Packs, Refs: write.Refs}})
	equal(f, "checkpoints", read(f.j.Checkpoints(ctx, project.UID)).must(f),
		[]journal.Checkpoint{{Seq: project.Seq, Head: "refs/heads/main", Refs: []journal.Ref{{Name: "refs/heads/main", ID: hash(2)}}, Packs: write.Packs}})
	f.fails("a checkpoint of the old history", f.j.AddCheckpoint(ctx, project.UID, project.Epoch, journal.Checkpoint{Seq: old.Seq}), journal.ErrMoved)
	equal(f, "another project's entries", len(read(f.j.Entries(ctx, other.UID, 0, other.Seq)).must(f)), 1)

	purge.PurgeState, purge.OldPacks = journal.PurgeState{ProjectUID: project.UID, Seq: project.Seq}, []string{"checkpoint", "later", "pushed", "unnamed"}
	equal(f, "purges", read(f.j.Purges(ctx, project.UID)).must(f), []journal.Purge{purge})
	f.ok(f.j.Scrub(ctx))
	f.ok(f.j.FinishPurge(ctx, project.UID, project.Seq))
	purge.Finished = true
	equal(f, "states", read(f.j.PurgeStates(ctx)).must(f), []journal.PurgeState{purge.PurgeState})
}

func purgeRenames(f fixture) {
	ctx, old, renamed := f.Context(), hash(1).String(), hash(2).String()
	// More than one page of them.
	pushes := make([]gitshelf.Event, 250)
	for i := range pushes {
		pushes[i] = gitshelf.Event{Type: gitshelf.EventPush, Before: hash(3).String(), After: old, Commits: []gitshelf.Commit{{ID: old, Subject: `Revert "` + old + `"`}}}
	}
	other := f.append(writeTo(f.create("acme/other"), gitshelf.Event{Type: gitshelf.EventPush, After: old}))
	write := writeTo(f.create("acme/app"), pushes...)
	write.Demands = []journal.Demand{{Demand: gitshelf.Demand{ID: "work"}, LastLanded: hash(1)}}
	write.Attention = []journal.AttentionItem{{AttentionItem: gitshelf.AttentionItem{ID: "item", Commit: old}}}
	project := f.append(purgeOf(f.append(write), journal.Purge{Rewritten: map[plumbing.Hash]plumbing.Hash{hash(1): hash(2)}},
		gitshelf.Event{Type: gitshelf.EventProjectPurged, Purge: &gitshelf.Purge{Refs: []gitshelf.RefMove{{Before: old, After: renamed}}}}))

	events, _ := f.events(project.UID, journal.EventQuery{After: 1})
	for _, event := range events[:len(pushes)] {
		equal(f, "an event", []string{event.Before, event.After, event.Commits[0].ID, event.Commits[0].Subject},
			[]string{hash(3).String(), renamed, renamed, `Revert "` + old + `"`})
	}
	equal(f, "the purge's own event", events[len(pushes)].Purge.Refs[0].Before, old)
	equal(f, "the demand", read(f.j.Demand(ctx, project.UID, "work")).must(f).LastLanded, hash(2))
	equal(f, "the item", read(f.j.Attention(ctx, project.UID, journal.AttentionQuery{})).must(f)[0].Commit, renamed)
	events, _ = f.events(other.UID, journal.EventQuery{After: 1})
	equal(f, "another project's event", events[0].After, old)
}

// A pipeline may well name its demand, or a report, after the commit that it works on.
func purgeRenamesOnlyIDs(f fixture) {
	ctx, name := f.Context(), hash(1).String()
	itemAt := func(id string) gitshelf.AttentionItem {
		return gitshelf.AttentionItem{ID: "item", Demand: name, Paths: []string{name}, Message: name, Commit: id, Against: id, Landing: id}
	}
	eventAt := func(id string) gitshelf.Event {
		return gitshelf.Event{
			Type: gitshelf.EventPush, Actor: gitshelf.Actor{Demand: name}, Before: id, After: id, Pushed: id, Commit: id,
			Commits: []gitshelf.Commit{{ID: id, Subject: name}}, Paths: []gitshelf.PathChange{{Path: name}, {Path: "not UTF-8: \xff"}},
			Options: []string{name}, Attention: new(itemAt(id)), Purge: &gitshelf.Purge{Refs: []gitshelf.RefMove{{Before: id, After: id}}},
		}
	}
	write := writeTo(f.create("acme/app"), eventAt(name))
	write.Demands = []journal.Demand{{Demand: gitshelf.Demand{ID: name}, LastLanded: hash(3)}}
	write.Attention = []journal.AttentionItem{{AttentionItem: itemAt(name)}}
	project := f.append(purgeOf(f.append(write), journal.Purge{Rewritten: map[plumbing.Hash]plumbing.Hash{hash(1): hash(2)}}))

	events, _ := f.events(project.UID, journal.EventQuery{After: 1, Limit: 1})
	want := eventAt(hash(2).String())
	want.Seq, want.Epoch, want.Time = events[0].Seq, events[0].Epoch, events[0].Time
	equal(f, "the event", events[0], want)
	equal(f, "the demand", read(f.j.Demand(ctx, project.UID, name)).must(f), write.Demands[0])
	equal(f, "the item", read(f.j.Attention(ctx, project.UID, journal.AttentionQuery{})).must(f)[0].AttentionItem, *want.Attention)
}
