package journaltest

import (
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func (f fixture) entrySeqs(uid string, after, through int64) []int64 {
	f.Helper()
	return pluck(read(f.j.Entries(f.Context(), uid, after, through)).must(f), entrySeq)
}

func entriesRanges(f fixture) {
	f.push(f.create("acme/other"), blobPack("theirs"))
	packs := []journal.Pack{blobPack("z"), {Checksum: hash(7), Size: 6, Data: []byte("PACK\x00\xff")}, blobPack("aa")}
	write := writeTo(f.create("acme/app"), make([]gitshelf.Event, 2)...)
	write.Packs = packs
	write.Refs = []journal.RefChange{{Name: "refs/tags/v1", New: hash(1), Owner: "admin"}, {Name: "refs/heads/a", Old: hash(2), New: hash(3)}}
	write = writeTo(f.append(writeTo(f.append(write))))
	write.Refs = []journal.RefChange{{Name: "refs/tags/v1", Old: hash(1)}}
	uid := f.push(f.append(write), blobPack("last")).UID

	equal(f, "entries", read(f.j.Entries(f.Context(), uid, 0, 99)).must(f), []journal.Entry{
		{Seq: 3, Packs: packs, Refs: []journal.RefChange{{Name: "refs/tags/v1", New: hash(1)}, {Name: "refs/heads/a", Old: hash(2), New: hash(3)}}},
		{Seq: 5, Refs: write.Refs},
		{Seq: 6, Packs: []journal.Pack{blobPack("last")}},
	})
	for bounds, want := range map[[2]int64][]int64{{0, 2}: nil, {2, 3}: {3}, {3, 5}: {5}, {3, 6}: {5, 6}, {6, 99}: nil} {
		equal(f, describe(bounds), f.entrySeqs(uid, bounds[0], bounds[1]), want)
	}
	for after, want := range map[int64]int64{2: 6, 3: 0, 6: 0} {
		equal(f, fmt.Sprint("inline bytes after ", after), read(f.j.InlineBytes(f.Context(), uid, after)).must(f), want)
	}
}

func entriesBoundedBytes(f fixture) {
	project := f.create("acme/app")
	for _, size := range []int{17 << 20, 1, 6 << 20, 11 << 20} {
		project = f.push(project, journal.Pack{Checksum: hash(size), Size: int64(size), Data: make([]byte, size)})
	}
	for after, want := range map[int64][]int64{0: {2}, 2: {3, 4}, 4: {5}, 5: nil} {
		entries := read(f.j.Entries(f.Context(), project.UID, after, project.Seq)).must(f)
		equal(f, fmt.Sprint("after ", after), pluck(entries, entrySeq), want)
		for _, entry := range entries {
			equal(f, "bytes", int64(len(entry.Packs[0].Data)), entry.Packs[0].Size)
		}
	}
}

// entriesDuringCompaction holds a reader to all of its entries or ErrCompacted.
func entriesDuringCompaction(f fixture) {
	project := f.create("acme/app")
	for range 30 {
		project = f.push(project, blobPack("pack"))
	}
	finished := make(chan error, 1)
	go func() {
		var err error
		for seq := int64(1); seq <= project.Seq && err == nil; seq++ {
			err = f.j.AddCheckpoint(f.Context(), project.UID, project.Epoch, journal.Checkpoint{Seq: seq})
		}
		finished <- err
	}()
	for after := int64(1); len(finished) == 0; {
		entries, err := f.j.Entries(f.Context(), project.UID, after, project.Seq)
		if errors.Is(err, journal.ErrCompacted) {
			after++
			continue
		}
		equal(f, "error", err, nil)
		equal(f, "entries", pluck(entries, entrySeq), seqRange(after+1, project.Seq))
		for _, entry := range entries {
			equal(f, "packs", len(entry.Packs), 1)
		}
	}
	f.ok(<-finished)
}

func refOwner(f fixture) {
	const ref = "refs/heads/topic"
	project, other := f.create("acme/app"), f.create("acme/other")
	ownerAfter := func(change journal.RefChange) result[string] {
		write := writeTo(project)
		write.Refs = []journal.RefChange{change}
		project = f.append(write)
		return read(f.j.RefOwner(f.Context(), project.UID, ref))
	}
	equal(f, "created", ownerAfter(journal.RefChange{Name: ref, New: hash(1), Owner: "demand:a"}).must(f), "demand:a")
	f.fails("in another project", read(f.j.RefOwner(f.Context(), other.UID, ref)).err, journal.ErrNotFound)
	f.fails("in another case", read(f.j.RefOwner(f.Context(), project.UID, "refs/heads/Topic")).err, journal.ErrNotFound)
	equal(f, "moved", ownerAfter(journal.RefChange{Name: ref, Old: hash(1), New: hash(2), Owner: "demand:b"}).must(f), "demand:a")
	equal(f, "its creator's refs", read(f.j.CountRefs(f.Context(), project.UID, "demand:a")).must(f), 1)
	equal(f, "its mover's refs", read(f.j.CountRefs(f.Context(), project.UID, "demand:b")).must(f), 0)
	equal(f, "those in another project", read(f.j.CountRefs(f.Context(), other.UID, "demand:a")).must(f), 0)
	f.fails("deleted", ownerAfter(journal.RefChange{Name: ref, Old: hash(2)}).err, journal.ErrNotFound)
	equal(f, "made again", ownerAfter(journal.RefChange{Name: ref, New: hash(3), Owner: "demand:c"}).must(f), "demand:c")
}

func checkpointAt(seq int64, blobKeys ...string) journal.Checkpoint {
	return journal.Checkpoint{
		Seq: seq, Head: "refs/heads/main", Packs: pluck(blobKeys, blobPack),
		Refs: []journal.Ref{{Name: "refs/heads/main", ID: hash(int(seq))}},
	}
}

func checkpointCompacts(f fixture) {
	ctx, other := f.Context(), f.push(f.create("acme/other"), blobPack("theirs"))
	oldest := writeTo(f.create("acme/app"))
	oldest.Packs = []journal.Pack{blobPack("old"), blobPack("old"), blobPack("pushed-again"), blobPack("adopted"), {Data: []byte("inline")}}
	project := f.append(oldest)
	for _, key := range []string{"pushed-again", "middle", "tail"} {
		project = f.push(project, blobPack(key))
	}
	uid := project.UID
	add := func(checkpoint journal.Checkpoint) { f.ok(f.j.AddCheckpoint(ctx, uid, project.Epoch, checkpoint)) }
	first, second, third := checkpointAt(2, "base", "first"), checkpointAt(4, "base", "adopted"), checkpointAt(5, "third")

	add(first)
	equal(f, "entries after the first", f.entrySeqs(uid, 0, 5), seqRange(2, 5))

	add(second)
	equal(f, "checkpoints", read(f.j.Checkpoints(ctx, uid)).must(f), []journal.Checkpoint{second, first})
	equal(f, "the first's tail", f.entrySeqs(uid, 2, 5), seqRange(3, 5))
	f.fails("before the first", read(f.j.Entries(ctx, uid, 1, 5)).err, journal.ErrCompacted)

	add(third)
	equal(f, "checkpoints", read(f.j.Checkpoints(ctx, uid)).must(f), []journal.Checkpoint{third, second})
	equal(f, "the second's tail", f.entrySeqs(uid, 4, 5), []int64{5})
	f.fails("before the second", read(f.j.Entries(ctx, uid, 3, 5)).err, journal.ErrCompacted)

	events, _ := f.events(uid, journal.EventQuery{})
	equal(f, "events", pluck(events, eventSeq), seqRange(1, 5))
	equal(f, "receipt", read(f.j.Receipt(ctx, oldest.ID)).must(f).LastSeq, 2)
	equal(f, "project", f.project(uid), project)
	equal(f, "the other project's entries", f.entrySeqs(other.UID, 0, 5), []int64{2})
	equal(f, "the other project's checkpoints", len(read(f.j.Checkpoints(ctx, other.UID)).must(f)), 0)
}

func checkpointRefusals(f fixture) {
	project := f.append(writeTo(newProject("acme/app"), make([]gitshelf.Event, 3)...))
	uid := project.UID
	add := func(uid string, checkpoint journal.Checkpoint) error {
		return f.j.AddCheckpoint(f.Context(), uid, project.Epoch, checkpoint)
	}
	f.ok(add(uid, checkpointAt(2, "a")))
	f.fails("the same seq", add(uid, checkpointAt(2, "b")), journal.ErrMoved)
	f.fails("an older seq", add(uid, checkpointAt(1, "b")), journal.ErrMoved)
	f.fails("an unknown project", add("none", checkpointAt(1, "b")), journal.ErrMoved)
	if add(uid, checkpointAt(4, "b")) == nil {
		f.Error("a checkpoint ahead of its project was stored")
	}
	if add(uid, journal.Checkpoint{Seq: 3, Packs: []journal.Pack{{Data: []byte("inline")}}}) == nil {
		f.Error("a checkpoint with an inline pack was stored")
	}
	equal(f, "checkpoints", read(f.j.Checkpoints(f.Context(), uid)).must(f), []journal.Checkpoint{checkpointAt(2, "a")})
}
