package journaltest

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var replicasTests = map[string]func(fixture){
	"Leases":                leases,
	"Leases_racing":         leasesRacing,
	"Histories":             histories,
	"AddCheckpoint_ofEpoch": checkpointOfEpoch,
}

func leases(f fixture) {
	ctx := f.Context()
	first, second := journal.Lease{Name: "blobs", Holder: "first"}, journal.Lease{Name: "blobs", Holder: "second"}
	f.ok(f.j.TakeLease(ctx, first, time.Hour))
	f.ok(f.j.TakeLease(ctx, first, time.Hour))
	f.ok(f.j.TakeLease(ctx, journal.Lease{Name: "other", Holder: "second"}, time.Hour))
	f.ok(f.j.ReleaseLease(ctx, second))
	f.fails("taking a held lease", f.j.TakeLease(ctx, second, time.Hour), journal.ErrLeased)
	f.fails("renewing another's lease", f.j.RenewLease(ctx, second, time.Hour), journal.ErrLeased)

	f.ok(f.j.RenewLease(ctx, first, -time.Minute))
	f.ok(f.j.TakeLease(ctx, second, time.Hour))
	f.fails("renewing a lease that was taken over", f.j.RenewLease(ctx, first, time.Hour), journal.ErrLeased)
	f.ok(f.j.ReleaseLease(ctx, second))
	f.fails("renewing a lease that another had meanwhile", f.j.RenewLease(ctx, first, time.Hour), journal.ErrLeased)
	f.ok(f.j.TakeLease(ctx, first, time.Hour))
}

func leasesRacing(f fixture) {
	f.ok(f.j.TakeLease(f.Context(), journal.Lease{Name: "expired", Holder: "dead"}, -time.Minute))
	for _, name := range []string{"new", "expired"} {
		var winners atomic.Int32
		var racers sync.WaitGroup
		for i := range 8 {
			racers.Go(func() {
				err := f.j.TakeLease(f.Context(), journal.Lease{Name: name, Holder: strconv.Itoa(i)}, time.Hour)
				if err == nil {
					winners.Add(1)
				} else if !errors.Is(err, journal.ErrLeased) {
					f.Error(err)
				}
			})
		}
		racers.Wait()
		equal(f, "holders of the "+name+" lease", winners.Load(), 1)
	}
}

func histories(f fixture) {
	purged, deleted := f.create("acme/purged"), f.setDeleted(f.create("acme/deleted"), noon)
	f.create("acme/unasked")
	purged.Epoch = 1 << 40
	f.append(writeTo(purged))
	got := read(f.j.Histories(f.Context(), []string{purged.UID, "gone", deleted.UID})).must(f)
	slices.SortFunc(got, func(a, b journal.History) int { return cmp.Compare(a.Epoch, b.Epoch) })
	equal(f, "histories", got, []journal.History{
		{ProjectUID: deleted.UID, Deleted: true, Position: f.project(deleted.UID).Position()},
		{ProjectUID: purged.UID, Epoch: 1 << 40, Position: f.project(purged.UID).Position()},
	})
}

func checkpointOfEpoch(f fixture) {
	project := f.push(f.create("acme/app"), blobPack("old"))
	checkpoint := journal.Checkpoint{Seq: project.Seq, Packs: []journal.Pack{blobPack("old")}}
	project.Epoch++
	project = f.append(writeTo(project))
	f.fails("a checkpoint of the epoch before", f.j.AddCheckpoint(f.Context(), project.UID, project.Epoch-1, checkpoint), journal.ErrMoved)
	equal(f, "checkpoints", len(read(f.j.Checkpoints(f.Context(), project.UID)).must(f)), 0)
	f.ok(f.j.AddCheckpoint(f.Context(), project.UID, project.Epoch, checkpoint))
	equal(f, "checkpoints", len(read(f.j.Checkpoints(f.Context(), project.UID)).must(f)), 1)
}
