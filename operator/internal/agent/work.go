package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/timing"
)

// beside runs work outside the pass, and asks for another once it has ended.
func (a *Agent) beside(t *tracked, work func()) {
	a.running.Go(func() {
		work()
		a.queue.Add(ctrl.Request{NamespacedName: t.name})
	})
}

// probe starts one if it is due, and otherwise says how long until it is, or zero.
// A node that is no prober probes only to see the end of a failure of its own.
func (a *Agent) probe(t *tracked, isProber bool) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fresh := t.tried && t.answered == t.asked
	switch wait := time.Until(t.checkedAt.Add(t.backoff)); {
	case !isProber && t.failure == "":
		return 0
	case t.unfit != nil:
		t.tried, t.failure, t.answered = true, t.unfit.Error(), t.asked
		return 0
	case t.probing || fresh && t.failure == "":
		return 0
	case fresh && wait > 0:
		return wait
	}
	t.probing = true
	asked := t.asked
	a.beside(t, func() {
		a.probes <- struct{}{}
		err := a.cache.Probe(t.ctx, t.source)
		<-a.probes
		t.mu.Lock()
		defer t.mu.Unlock()
		if err != nil || t.answered != asked {
			t.attachFailure = ""
		}
		t.probing, t.answered = false, asked
		t.note(text(err))
	})
	return 0
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// keep serves the cache's socket and fetches on the interval, while a pod mounts it.
func (a *Agent) keep(t *tracked) {
	a.mu.Lock()
	mounted := slices.ContainsFunc(slices.Collect(maps.Values(a.pods)), func(s *served) bool { return s.mounts(t.key) })
	a.mu.Unlock()
	// A wipe takes the socket too.
	wiped := func() bool {
		return time.Since(t.keptAt) > podInterval/2 && len(mount.Mount(cache.Dir(a.CacheDir, t.key)).Sockets()) == 0
	}
	if t.stopKeeping != nil && (!mounted || wiped()) {
		t.stopKeeping()
		t.stopKeeping = nil
	}
	if !mounted || t.stopKeeping != nil {
		return
	}
	var ctx context.Context
	ctx, t.stopKeeping = context.WithCancel(t.ctx)
	t.keptAt = time.Now()
	a.running.Go(func() {
		for ; ctx.Err() == nil; _ = timing.Sleep(ctx, reprobe.First) {
			if err := a.cache.Keep(ctx, t.source); err != nil {
				ctrl.Log.Error(err, "could not keep a cache", "repo", t.name)
			}
		}
	})
}
