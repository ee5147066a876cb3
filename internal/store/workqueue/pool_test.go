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
)

// recorder notes when each key's runs began, on synctest's clock.
type recorder struct {
	*Pool[string]
	mu   sync.Mutex
	runs map[string][]time.Duration
}

func start(t *testing.T, due []string, work func(ctx context.Context, key string) error) *recorder {
	r, began := &recorder{runs: map[string][]time.Duration{}}, time.Now()
	r.Pool = Start(t.Context(), Config[string]{
		Work: func(ctx context.Context, key string) error {
			r.mu.Lock()
			r.runs[key] = append(r.runs[key], time.Since(began))
			r.mu.Unlock()
			return work(ctx, key)
		},
		Due:   func(context.Context) ([]string, error) { return due, nil },
		Sweep: time.Hour, Backoff: timing.Backoff{First: time.Second, Longest: time.Minute}, Log: slog.Default(),
	})
	t.Cleanup(r.Close)
	return r
}

func (r *recorder) after(wait time.Duration, key string) []time.Duration {
	time.Sleep(wait)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.runs[key])
}

func takeASecond(ctx context.Context, _ string) error {
	select {
	case <-time.After(time.Second):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestPool_coalescesAndKeepsKeysApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, []string{"left over"}, takeASecond)
		r.Wake("a")
		synctest.Wait()
		for range 100 {
			r.Wake("a")
		}
		if runs := r.after(time.Minute, "a"); !slices.Equal(runs, []time.Duration{0, time.Second}) {
			t.Errorf("a ran at %v", runs)
		}
		if runs := r.after(time.Hour, "left over"); !slices.Equal(runs, []time.Duration{0, time.Hour}) {
			t.Errorf("the sweep ran at %v", runs)
		}
	})
}

func TestPool_backsOffUntilHurried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, nil, func(context.Context, string) error { return errors.New("down") })
		r.Wake("a")
		runs, longest := r.after(10*time.Minute, "a"), time.Second
		if len(runs) < 10 {
			t.Fatalf("ran at %v", runs)
		}
		for i := range runs[1:] {
			if wait := runs[i+1] - runs[i]; wait < longest/2 || wait > longest {
				t.Errorf("wait %d was %s, want half of %s or more", i, wait, longest)
			}
			longest = min(2*longest, time.Minute)
		}
		if r.Wake("a"); len(r.after(0, "a")) != len(runs) {
			t.Error("Wake ended the backoff")
		}
		if r.Hurry("a"); len(r.after(0, "a")) != len(runs)+1 {
			t.Error("Hurry did not end the backoff")
		}
	})
}

func TestPool_waitsAsLongAsWorkAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, nil, func(context.Context, string) error { return After(10*time.Minute, errors.New("limited")) })
		r.Wake("a")
		if runs := r.after(15*time.Minute, "a"); !slices.Equal(runs, []time.Duration{0, 10 * time.Minute}) {
			t.Errorf("ran at %v", runs)
		}
	})
}

func TestPool_Restart_cancelsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, nil, takeASecond)
		r.Wake("a")
		time.Sleep(time.Millisecond)
		r.Restart(t.Context(), "a")
		if runs := r.after(time.Minute, "a"); !slices.Equal(runs, []time.Duration{0, time.Millisecond}) {
			t.Errorf("ran at %v", runs)
		}
	})
}
