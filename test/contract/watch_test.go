package contract

import (
	"context"
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
)

// watcher reads a watch one event at a time.
type watcher struct {
	fixture
	pull   func() (gitshelf.Event, error, bool)
	cancel context.CancelFunc
}

func (f fixture) watch(after int64) watcher {
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	pull, stop := iter.Pull2(f.repo.WatchEvents(ctx, app, after))
	f.Cleanup(func() {
		cancel()
		stop()
	})
	return watcher{f, pull, cancel}
}

func (w watcher) expect(seq int64, kind gitshelf.EventType) gitshelf.Event {
	w.Helper()
	event, err, _ := w.pull()
	if err != nil || event.Seq != seq || event.Type != kind {
		w.Fatalf("got event %d (%s), %v; want %d (%s)", event.Seq, event.Type, err, seq, kind)
	}
	return event
}

// end skips the remaining events and returns the closing error.
func (w watcher) end() error {
	w.Helper()
	for {
		if _, err, more := w.pull(); err != nil || !more {
			if _, _, more := w.pull(); more {
				w.Error("the watch went on after its error")
			}
			return err
		}
	}
}

func TestWatchEvents_replaysAndThenFollows(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		issued := f.mint("d1")
		w := f.watch(0)
		w.expect(1, gitshelf.EventProjectCreated)
		if grant := w.expect(2, gitshelf.EventTokenCreated).Grant; grant == nil || grant.ID != issued.ID {
			f.Errorf("the grant is %+v", grant)
		}
		pushed := f.commit("", edit("memory/a.md", "a"))
		if seen := w.expect(3, gitshelf.EventPush); seen.After != pushed.After || !seen.Time.Equal(pushed.Time) {
			f.Errorf("saw %+v, want %+v", seen, pushed)
		}
		w.expect(4, gitshelf.EventLessonRecorded)
		w.cancel()
		if err := w.end(); !errors.Is(err, context.Canceled) {
			f.Errorf("ended with %v", err)
		}
	})
}

func TestWatchEvents_resumesAfterACursor(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		seen := f.commit("", edit("rules/a.md", "a"))
		f.commit("", edit("rules/b.md", "b"))
		w := f.watch(seen.Seq)
		w.expect(seen.Seq+1, gitshelf.EventPush)
		f.mint("d1")
		w.expect(seen.Seq+2, gitshelf.EventTokenCreated)
	})
}

func TestWatchEvents_outlastsItsConnection(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		w := f.watch(0)
		w.expect(1, gitshelf.EventProjectCreated)
		for seq := int64(2); seq < 5; seq++ {
			f.web.CloseClientConnections()
			f.mint("d1")
			w.expect(seq, gitshelf.EventTokenCreated)
		}
	})
}

func TestWatchEvents_endsWhenTheProjectIsDeleted(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		w := f.watch(0)
		w.expect(1, gitshelf.EventProjectCreated)
		f.ok(f.repo.DeleteProject(f.Context(), app))
		f.refused("the watch", w.end(), gitshelf.ErrNotFound)
	})
}
