package sqldb

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
)

func TestPeers(t *testing.T) {
	url := pgtest.Start(t).NewDatabase(t)
	db, err := OpenPostgres(t.Context(), url)
	check(t, err)
	defer func() { check(t, db.Close()) }()
	a, b := db.OpenPeers(), db.OpenPeers()
	defer func() { check(t, errors.Join(a.Close(), b.Close())) }()

	t.Run("turns go in order, past a holder that died", func(t *testing.T) {
		endFirst := turn(t, a, "project")
		defer endFirst()
		turn(t, b, "another")()
		order := make(chan int, 3)
		for i, peer := range []journal.Peers{b, a, b} {
			go func() { end := turn(t, peer, "project"); order <- i; end() }()
			for waiting := 0; waiting <= i; time.Sleep(5 * time.Millisecond) {
				waiting, err = firstRow(readAll(t.Context(), db, scanColumn[int], `SELECT count(*) FROM pg_locks WHERE NOT granted`))
				if check(t, err); len(order) > 0 {
					t.Fatal("two had the turn at once")
				}
			}
		}
		pgtest.Exec(t, url, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid IN (SELECT pid FROM pg_locks
			WHERE locktype = 'advisory' AND granted AND objid IN (SELECT objid FROM pg_locks WHERE NOT granted))`)
		for want := range 3 {
			if got := <-order; got != want {
				t.Errorf("turn %d went to waiter %d", want, got)
			}
		}
	})

	t.Run("only others hear an announcement", func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		var listener sync.WaitGroup
		var heard string
		listener.Go(func() { _ = a.Listen(ctx, func(name string) { heard = name; stop() }); stop() })
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			check(t, errors.Join(a.Announce(t.Context(), "own"), b.Announce(t.Context(), "other's")))
		}
		if listener.Wait(); heard != "other's" {
			t.Errorf("heard %q", heard)
		}
	})
}

func turn(t *testing.T, peer journal.Peers, name string) (unlock func()) {
	for {
		// A slow machine may not connect in time.
		if end, err := peer.Lock(t.Context(), name); err == nil {
			return end
		} else if !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
			return func() {}
		}
	}
}
