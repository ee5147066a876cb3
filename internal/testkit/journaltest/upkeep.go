package journaltest

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var upkeepTests = map[string]func(fixture){
	"Usage_followsCheckpoints": usageFollowsCheckpoints,
	"SwapLFSObject":            swapLFSObject,
	"SwapLFSObject_racing":     swapLFSObjectRacing,
	"UnusedBlobsAndSweeps":     unusedBlobsAndSweeps,
	"RemoveProject":            removeProject,
}

func usageFollowsCheckpoints(f fixture) {
	ctx, project := f.Context(), f.create("acme/app")
	f.push(f.create("acme/other"), blobPack("other"))
	sized := func(key string, size int64) journal.Pack {
		return journal.Pack{Checksum: hash(1), Size: size, BlobKey: key}
	}
	expect := func(bytes int64, keys ...string) {
		f.Helper()
		equal(f, "usage", read(f.j.Usage(ctx, project.UID)).must(f), journal.Usage{Repository: bytes})
		equal(f, "keys", slices.Compact(slices.Sorted(slices.Values(read(f.j.PackKeys(ctx, project.UID)).must(f)))), keys)
	}
	checkpoint := func(pack journal.Pack) {
		f.ok(f.j.AddCheckpoint(ctx, project.UID, project.Epoch, journal.Checkpoint{Seq: project.Seq, Packs: []journal.Pack{pack}}))
	}
	expect(0)
	project = f.push(project, sized("a", 1<<33), journal.Pack{Checksum: hash(2), Size: 3, Data: []byte("row")})
	expect(1<<33+3, "a")
	checkpoint(sized("b", 100))
	project = f.push(project, sized("c", 20))
	expect(120, "a", "b", "c")
	checkpoint(sized("d", 110))
	expect(110, "b", "c", "d")
}

func swapLFSObject(f fixture) {
	ctx, uid := f.Context(), f.create("acme/app").UID
	none, arriving := journal.LFSObject{}, journal.LFSObject{State: journal.LFSArriving, Size: 10, UsedAt: noon}
	stored := journal.LFSObject{State: journal.LFSStored, Size: 10, UsedAt: noon.Add(time.Hour), NamedEpoch: 1 << 41}
	f.fails("too large", f.j.SwapLFSObject(ctx, uid, "a", none, arriving, 9), journal.ErrNoRoom)
	f.ok(f.j.SwapLFSObject(ctx, uid, "a", none, arriving, 10))
	f.fails("stale", f.j.SwapLFSObject(ctx, uid, "a", none, stored, 99), journal.ErrMoved)
	equal(f, "unsettled", read(f.j.UnsettledProjects(ctx)).must(f), []string{uid})
	f.ok(f.j.SwapLFSObject(ctx, uid, "a", arriving, stored, 0))
	equal(f, "unsettled", read(f.j.UnsettledProjects(ctx)).must(f), nil)
	equal(f, "row", read(f.j.LFSObject(ctx, uid, "a")).must(f), stored)
	equal(f, "rows", read(f.j.LFSObjects(ctx, uid)).must(f), map[string]journal.LFSObject{"a": stored})
	equal(f, "usage", read(f.j.Usage(ctx, uid)).must(f).LFS, 10)
	f.ok(f.j.SwapLFSObject(ctx, uid, "a", stored, none, 0))
	equal(f, "row", read(f.j.LFSObject(ctx, uid, "a")).must(f), none)
	equal(f, "usage", read(f.j.Usage(ctx, uid)).must(f).LFS, 0)
}

func swapLFSObjectRacing(f fixture) {
	uid := f.create("acme/app").UID
	var group errgroup.Group
	var won atomic.Int64
	for i := range 12 {
		group.Go(func() error {
			next := journal.LFSObject{State: journal.LFSArriving, Size: 10, UsedAt: noon}
			err := f.j.SwapLFSObject(f.Context(), uid, fmt.Sprint(i/2), journal.LFSObject{}, next, 35)
			if err == nil {
				won.Add(1)
			} else if !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrNoRoom) {
				return err
			}
			return nil
		})
	}
	f.ok(group.Wait())
	equal(f, "winners", won.Load(), 3)
	equal(f, "rows", len(read(f.j.LFSObjects(f.Context(), uid)).must(f)), 3)
	equal(f, "usage", read(f.j.Usage(f.Context(), uid)).must(f).LFS, 30)
}

func unusedBlobsAndSweeps(f fixture) {
	ctx, uid := f.Context(), f.create("acme/app").UID
	for _, since := range []map[string]time.Time{{"a": noon, "b": noon}, {"b": noon.Add(time.Hour)}} {
		f.ok(f.j.SetUnusedBlobs(ctx, uid, since))
		equal(f, "unused", read(f.j.UnusedBlobs(ctx, uid)).must(f), since)
	}
	equal(f, "unsettled", read(f.j.UnsettledProjects(ctx)).must(f), []string{uid})
	// The order is that of adding, whatever the clocks said.
	first, second := journal.Sweep{Mark: "b", At: noon}, journal.Sweep{Mark: "a", At: noon.Add(-time.Hour)}
	f.ok(errors.Join(f.j.AddSweep(ctx, first), f.j.AddSweep(ctx, second)))
	equal(f, "sweeps", read(f.j.Sweeps(ctx)).must(f), []journal.Sweep{second, first})
}

func removeProject(f fixture) {
	ctx, other := f.Context(), f.push(f.create("acme/other"), blobPack("other"))
	write := writeTo(f.create("acme/app"), make([]gitshelf.Event, 600)...)
	uid := write.Project.UID
	scope := journal.Scope{ProjectUID: uid}
	write.Packs = []journal.Pack{blobPack("pack")}
	write.Mirrors = []journal.MirrorSettings{{ID: "mirror", SecretID: "mirror-secret"}}
	write.AddedWebhooks = []journal.Webhook{{Webhook: gitshelf.Webhook{ID: "hook"}, Scope: scope, VaultID: "hook-secret"}}
	write.Members = []journal.Member{{Scope: scope, Principal: journal.Principal{Group: "team"}, Access: gitshelf.AccessRead}}
	live := f.append(write)
	f.ok(f.j.SaveMirrorProgress(ctx, "mirror", journal.MirrorProgress{}, []journal.MirrorRef{{Name: "refs/heads/main", Ours: []plumbing.Hash{hash(1)}}}))
	f.fails("a live project", f.j.RemoveProject(ctx, uid, live.Seq), journal.ErrMoved)
	stale := f.setDeleted(live, noon)
	deleted := f.setDeleted(f.setDeleted(stale, time.Time{}), noon)
	f.fails("one restored meanwhile", f.j.RemoveProject(ctx, uid, stale.Seq), journal.ErrMoved)

	f.ok(f.j.RemoveProject(ctx, uid, deleted.Seq))
	deleted.DeletedAt = time.Time{}
	f.fails("a late undelete", f.j.Append(ctx, writeTo(deleted)), journal.ErrNotFound)
	equal(f, "removed", read(f.j.RemovedProjects(ctx)).must(f),
		[]journal.RemovedProject{{UID: uid, Name: "acme/app", VaultIDs: []string{"mirror-secret", "hook-secret"}}})
	f.ok(f.j.ForgetProject(ctx, uid))

	events, _ := f.events(uid, journal.EventQuery{})
	for what, left := range map[string]int{
		"events": len(events), "notes": len(read(f.j.RemovedProjects(ctx)).must(f)), "packs": len(read(f.j.PackKeys(ctx, uid)).must(f)),
		"mirror refs": len(read(f.j.MirrorRefs(ctx, "mirror")).must(f)), "webhooks": len(read(f.j.Webhooks(ctx, scope)).must(f)),
		"members": len(read(f.j.Members(ctx, journal.MemberQuery{Scopes: []journal.Scope{scope}})).must(f)),
	} {
		equal(f, what, left, 0)
	}
	f.fails("its receipt", read(f.j.Receipt(ctx, write.ID)).err, journal.ErrNotFound)
	equal(f, "another's packs", read(f.j.PackKeys(ctx, other.UID)).must(f), []string{"other"})
}
