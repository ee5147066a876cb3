package journaltest

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf/internal/journal"
)

var replicasTests = map[string]func(fixture){
	"Leases":        leases,
	"Leases_racing": leasesRacing,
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
