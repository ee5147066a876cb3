package workqueue

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/testkit/leasetest"
)

// job is the one key that a test's servers share. No server ever hears from another.
type job struct {
	t      *testing.T
	leases leasetest.Table

	mu           sync.Mutex
	wanted, done int64
	settings     string
	running      int
	// runs names the server of each.
	runs []string
}

func (j *job) locked(do func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	do()
}

func (j *job) server(name string, work func(context.Context, string) error) (*Pool[string], *leasetest.Store) {
	store := &leasetest.Store{Table: &j.leases}
	pool := Start(j.t.Context(), Config[string]{
		Work: func(ctx context.Context, key string) error {
			return j.run(name, func() error { return work(ctx, key) })
		},
		Due:   func(context.Context) ([]string, error) { return []string{"job"}, nil },
		Share: &Share[string]{Leases: lease.NewKeeper(store), Name: func(key string) string { return key }, Look: j.look},
		Sweep: time.Hour, Backoff: timing.Backoff{First: time.Hour, Longest: time.Hour}, Log: slog.New(slog.DiscardHandler),
	})
	j.t.Cleanup(pool.Close)
	synctest.Wait()
	return pool, store
}

func (j *job) look(context.Context, string) (standing Standing, _ error) {
	j.locked(func() { standing = Standing{Due: j.done < j.wanted, Settings: j.settings, Asked: j.wanted} })
	return standing, nil
}

func (j *job) run(server string, work func() error) error {
	var wanted int64
	j.locked(func() {
		if j.running, j.runs, wanted = j.running+1, append(j.runs, server), j.wanted; j.running > 1 {
			j.t.Errorf("two servers work at once: %v", j.runs)
		}
	})
	err := work()
	j.locked(func() {
		if j.running--; err == nil {
			j.done = wanted
		}
	})
	return err
}

func (j *job) expect(after time.Duration, runs ...string) {
	j.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	j.locked(func() {
		if !slices.Equal(j.runs, runs) {
			j.t.Errorf("the runs were %v, want %v", j.runs, runs)
		}
	})
}

func hang(ctx context.Context, _ string) error { <-ctx.Done(); return ctx.Err() }

func TestShare_theHolderDoesWhatAnotherWasWokenFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &job{t: t, wanted: 1}
		j.server("a", func(context.Context, string) error { time.Sleep(lookEvery / 10); return nil })
		b, _ := j.server("b", hang)
		j.locked(func() { j.wanted++ })
		b.Wake("job")
		j.expect(lookEvery/2, "a", "a")
		j.expect(time.Hour, "a", "a")
	})
}

func TestShare_aBackoffHoldsForAllAndEndsWhenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &job{t: t, wanted: 1}
		j.server("a", func(context.Context, string) error { return errors.New("down") })
		j.server("b", hang)
		j.expect(time.Minute, "a")
		j.locked(func() { j.wanted++ })
		j.expect(lookEvery, "a", "a")
	})
}

func TestShare_newSettingsEndTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &job{t: t, wanted: 1}
		a, _ := j.server("a", hang)
		j.locked(func() { j.settings = "polled" })
		j.expect(lookEvery, "a", "a")
		j.locked(func() { j.settings = "announced" })
		a.Recheck(func(string) bool { return true })
		j.expect(0, "a", "a", "a")
	})
}

func TestShare_anotherTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &job{t: t, wanted: 1}
		_, store := j.server("a", hang)
		j.server("b", takeASecond)
		j.expect(time.Minute, "a")
		store.Cut.Store(true)
		j.expect(20*time.Second, "a", "b")
	})
}
