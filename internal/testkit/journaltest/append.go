package journaltest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func appendNumbersAndReceipts(f fixture) {
	project, other := f.create("acme/app"), f.create("acme/other")
	write := writeTo(project, make([]gitshelf.Event, 3)...)
	write.Fingerprint = "digest\x00\xff"
	equal(f, "seq", f.append(write).Seq, 4)
	equal(f, "the other project's seq", f.project(other.UID).Seq, 1)
	equal(f, "receipt", read(f.j.Receipt(f.Context(), write.ID)).must(f),
		journal.Receipt{ProjectUID: project.UID, Fingerprint: write.Fingerprint, FirstSeq: 2, LastSeq: 4})
}

func appendRefusals(f fixture) {
	ctx := f.Context()
	creation := writeTo(newProject("acme/app"))
	stale, other := f.append(creation), f.create("acme/other")
	write := writeTo(stale)
	current := f.append(write)

	f.fails("a stale seq", f.j.Append(ctx, writeTo(stale)), journal.ErrMoved)
	f.fails("creating a uid twice", f.j.Append(ctx, writeTo(creation.Project)), journal.ErrMoved)
	current.Seq++
	f.fails("a seq ahead", f.j.Append(ctx, writeTo(current)), journal.ErrMoved)
	current.UID = "none"
	f.fails("an unknown project", f.j.Append(ctx, writeTo(current)), journal.ErrNotFound)

	f.fails("a repeat", f.j.Append(ctx, write), journal.ErrDuplicateWrite)
	for what, reuse := range map[string]journal.Write{
		"an id reused in another project": writeTo(other),
		"an id reused for a taken name":   writeTo(newProject("acme/app")),
	} {
		reuse.ID = write.ID
		f.fails(what, f.j.Append(ctx, reuse), journal.ErrDuplicateWrite)
	}
	equal(f, "seq", f.project(stale.UID).Seq, 2)
}

func appendMalformed(f fixture) {
	project := f.create("acme/app")
	for what, spoil := range map[string]func(*journal.Write){
		"no id":         func(w *journal.Write) { w.ID = "" },
		"no event":      func(w *journal.Write) { w.Events = nil },
		"a late start":  func(w *journal.Write) { w.Events = w.Events[1:] },
		"a gap":         func(w *journal.Write) { w.Events[1].Seq++ },
		"a seq twice":   func(w *journal.Write) { w.Events[1].Seq-- },
		"no name given": func(w *journal.Write) { w.Project.Name = "" },
	} {
		write := writeTo(project, make([]gitshelf.Event, 2)...)
		spoil(&write)
		if err := f.j.Append(f.Context(), write); err == nil || errors.Is(err, journal.ErrMoved) {
			f.Errorf("%s: got %v, want an error that invites no retry", what, err)
		}
	}
	equal(f, "project", f.project(project.UID), project)
}

func appendAllOrNothing(f fixture) {
	ctx, project, other := f.Context(), f.create("acme/app"), f.create("acme/other")
	theirs := f.mint(other, token("theirs", "d1"))[0]

	write := writeTo(project)
	write.Packs = []journal.Pack{blobPack("pack")}
	write.Refs = []journal.RefChange{{Name: "refs/heads/main", New: hash(1), Owner: "admin"}}
	write.Demands = []journal.Demand{{Demand: gitshelf.Demand{ID: "d1"}}}
	write.Attention = []journal.AttentionItem{item("a", "admin", gitshelf.AttentionOpen)}
	write.Tokens = []journal.Token{token("ours", "d1"), token("theirs", "d2")}
	if f.j.Append(ctx, write) == nil {
		f.Fatal("a write replaced another project's token")
	}

	equal(f, "project", f.project(project.UID), project)
	equal(f, "their token", read(f.j.Token(ctx, "theirs")).must(f), theirs)
	events, _ := f.events(project.UID, journal.EventQuery{After: 1})
	equal(f, "events", len(events), 0)
	equal(f, "entries", len(read(f.j.Entries(ctx, project.UID, 0, 9)).must(f)), 0)
	equal(f, "attention", len(read(f.j.Attention(ctx, project.UID, journal.AttentionQuery{})).must(f)), 0)
	f.fails("receipt", read(f.j.Receipt(ctx, write.ID)).err, journal.ErrNotFound)
	f.fails("token", read(f.j.Token(ctx, "ours")).err, journal.ErrNotFound)
	f.fails("demand", read(f.j.Demand(ctx, project.UID, "d1")).err, journal.ErrNotFound)
	f.fails("owner", read(f.j.RefOwner(ctx, project.UID, "refs/heads/main")).err, journal.ErrNotFound)

	write.Tokens = write.Tokens[:1]
	equal(f, "seq once mended", f.append(write).Seq, 2)
}

func appendSeveralWrites(f fixture) {
	ctx, project := f.Context(), f.create("acme/app")
	var writes []journal.Write
	for next := project; len(writes) < 3; next.Seq++ {
		write := writeTo(next)
		write.Refs = []journal.RefChange{{Name: "refs/heads/main", New: hash(int(next.Seq))}}
		writes = append(writes, write)
	}
	f.fails("with a gap", f.j.Append(ctx, writes[0], writes[2]), journal.ErrMoved)
	equal(f, "project", f.project(project.UID), project)
	f.fails("receipt", read(f.j.Receipt(ctx, writes[0].ID)).err, journal.ErrNotFound)

	f.ok(f.j.Append(ctx, writes[0], writes[1:]...))
	equal(f, "entries", pluck(read(f.j.Entries(ctx, project.UID, 0, 9)).must(f), entrySeq), seqRange(2, 4))
	equal(f, "last receipt", read(f.j.Receipt(ctx, writes[2].ID)).must(f).FirstSeq, 4)
}

func appendRacingWriters(f fixture) {
	const writers, writesEach = 8, 5
	uid := f.create("acme/app").UID
	var group errgroup.Group
	var want []string
	for n := range writers * writesEach {
		want = append(want, fmt.Sprintf("refs/heads/%02d", n))
	}
	for refs := range slices.Chunk(want, writesEach) {
		group.Go(func() (err error) {
			for _, ref := range refs {
				err = errors.Join(err, f.appendUntilWon(uid, ref))
			}
			return err
		})
	}
	f.ok(group.Wait())
	events, _ := f.events(uid, journal.EventQuery{After: 1})
	equal(f, "seqs", pluck(events, eventSeq), seqRange(2, 1+writers*writesEach))
	equal(f, "refs", slices.Sorted(slices.Values(pluck(events, func(e gitshelf.Event) string { return e.Ref }))), want)
}

func (f fixture) appendUntilWon(uid, ref string) error {
	for {
		project, err := f.j.Project(f.Context(), uid)
		if err == nil {
			err = f.j.Append(f.Context(), writeTo(project, gitshelf.Event{Type: gitshelf.EventPush, Ref: ref}))
		}
		if !errors.Is(err, journal.ErrMoved) {
			return err
		}
	}
}

func appendRacingCreators(f fixture) {
	repeated := writeTo(newProject("acme/repeated"))
	for lost, next := range map[error]func() journal.Write{
		journal.ErrNameTaken:      func() journal.Write { return writeTo(newProject("acme/app")) },
		journal.ErrDuplicateWrite: func() journal.Write { return repeated },
	} {
		outcomes, winners := make(chan error, 8), 0
		for range cap(outcomes) {
			go func() { outcomes <- f.j.Append(f.Context(), next()) }()
		}
		for range cap(outcomes) {
			if err := <-outcomes; err == nil {
				winners++
			} else {
				f.fails("a loser", err, lost)
			}
		}
		equal(f, "winners", winners, 1)
	}
}

// appendCancelled ends the context at many points, before and during a write.
func appendCancelled(f fixture) {
	project := f.create("acme/app")
	ended, cancel := context.WithCancel(f.Context())
	cancel()
	f.fails("append", f.j.Append(ended, writeTo(project)), context.Canceled)
	f.fails("read", read(f.j.Project(ended, project.UID)).err, context.Canceled)

	for delay := time.Duration(0); delay < 3*time.Millisecond; delay += 100 * time.Microsecond {
		write := writeTo(project, make([]gitshelf.Event, 20)...)
		ctx, cancel := context.WithTimeout(f.Context(), delay)
		_, _, _ = f.j.Events(ctx, project.UID, journal.EventQuery{Limit: 20})
		appendErr := f.j.Append(ctx, write)
		cancel()

		want := project.Seq
		if receipt, err := f.j.Receipt(f.Context(), write.ID); err == nil {
			want = receipt.LastSeq
		} else if appendErr == nil || !errors.Is(err, journal.ErrNotFound) {
			f.Fatalf("Append gave %v, and then Receipt gave %v", appendErr, err)
		}
		project = f.project(project.UID)
		equal(f, "seq", project.Seq, want)
	}
	project = f.append(writeTo(project))
	events, _ := f.events(project.UID, journal.EventQuery{})
	equal(f, "seqs", pluck(events, eventSeq), seqRange(1, project.Seq))
}

func appendOddBytes(f fixture) {
	ctx := f.Context()
	for i, odd := range []string{"caf\xe9", "\xff\xfe", "\uFFFD", "\uFFFD/w==", `\ufffd`, "a\x00b", "'\"\n<&>\u2028", "日本語"} {
		build := func() journal.Write { return oddWrite(fmt.Sprint("p", i), odd) }
		write, want := build(), build()
		project := f.append(write)
		equal(f, "the caller's write", write, want)
		equal(f, "default branch", project.DefaultBranch, odd)

		events, _ := f.events(project.UID, journal.EventQuery{})
		equal(f, "events", events, want.Events)
		equal(f, "entry", read(f.j.Entries(ctx, project.UID, 0, 1)).must(f), []journal.Entry{{Seq: 1, Refs: want.Refs}})
		equal(f, "attention", read(f.j.Attention(ctx, project.UID, journal.AttentionQuery{})).must(f), want.Attention)
		equal(f, "token", read(f.j.Token(ctx, project.UID)).must(f), want.Tokens[0])
		f.ok(read(f.j.RefOwner(ctx, project.UID, odd)).err)
		f.fails("a near ref", read(f.j.RefOwner(ctx, project.UID, odd[:len(odd)-1])).err, journal.ErrNotFound)

		checkpoint := journal.Checkpoint{Seq: 1, Head: odd, Refs: []journal.Ref{{Name: odd, ID: hash(1)}}}
		f.ok(f.j.AddCheckpoint(ctx, project.UID, project.Epoch, checkpoint))
		equal(f, "checkpoint", read(f.j.Checkpoints(ctx, project.UID)).must(f), []journal.Checkpoint{checkpoint})
	}
}

func oddWrite(id, odd string) journal.Write {
	project, conflict, grant := newProject("acme/"+id), item("a", "admin", gitshelf.AttentionOpen), token(id, "d1")
	project.UID, project.DefaultBranch = id, odd
	conflict.Paths, conflict.Outstanding = []string{odd}, []string{"plain", odd}
	grant.ProjectUID, grant.Paths = id, []string{odd}
	write := writeTo(project, gitshelf.Event{
		Type: gitshelf.EventPush, Ref: odd, Attention: &conflict.AttentionItem,
		Commits: []gitshelf.Commit{{Subject: odd}}, Paths: []gitshelf.PathChange{{Path: odd}},
	})
	write.ID = id
	write.Refs = []journal.RefChange{{Name: odd, New: hash(1)}}
	write.Attention, write.Tokens = []journal.AttentionItem{conflict}, []journal.Token{grant}
	return write
}

// appendLostPosition has a writer that read a row which the database then lost, and whose number another write took.
func appendLostPosition(f fixture) {
	project := f.append(writeTo(f.create("acme/app"), gitshelf.Event{UID: "survivor", Type: gitshelf.EventProjectUpdated}))
	equal(f, "the position", project.Position(), journal.Position{Seq: 2, UID: "survivor"})
	lost := project
	lost.SeqUID = "lost"
	for at, want := range map[journal.Position]bool{project.Position(): true, lost.Position(): false, {Seq: 3}: false, {}: true} {
		equal(f, "whether a position is held", read(journal.Holds(f.Context(), f.j, project.UID, at)).must(f), want)
	}
	for what, err := range map[string]error{
		"an append":    f.j.Append(f.Context(), writeTo(lost)),
		"a checkpoint": f.j.AddCheckpoint(f.Context(), project.UID, project.Epoch, journal.Checkpoint{Seq: 2, SeqUID: "lost"}),
	} {
		equal(f, "whether "+what+" is refused", errors.Is(err, journal.ErrMoved), true)
	}
	equal(f, "the row", f.project(project.UID), project)
}
