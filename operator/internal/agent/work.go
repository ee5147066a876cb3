package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/internal/claim"
)

// beside runs work outside the pass, and asks for another once it has ended.
func (a *Agent) beside(t *tracked, work func()) {
	a.running.Go(func() {
		work()
		a.queue.Add(ctrl.Request{NamespacedName: t.name})
	})
}

// probe starts one if it is due, and otherwise says how long until it is, or zero.
func (a *Agent) probe(t *tracked) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fresh := t.tried && t.answered == t.asked
	switch wait := time.Until(t.checkedAt.Add(t.backoff)); {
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

// keep serves the cache's socket and fetches on the interval, while a pod claims it.
func (a *Agent) keep(t *tracked, claims []podClaim) {
	claimed := slices.ContainsFunc(claims, func(c podClaim) bool { return c.Key == t.key })
	switch {
	case claimed && t.stopKeeping == nil:
		var ctx context.Context
		ctx, t.stopKeeping = context.WithCancel(t.ctx)
		a.running.Go(func() {
			for ctx.Err() == nil {
				if err := a.cache.Keep(ctx, t.source); err != nil {
					ctrl.Log.Error(err, "could not keep a cache", "repo", t.name)
				}
				select {
				case <-ctx.Done():
				case <-time.After(reprobe.First):
				}
			}
		})
	case !claimed && t.stopKeeping != nil:
		t.stopKeeping()
		t.stopKeeping = nil
	}
}

// attach starts a fetch for each new claim, and cancels those of pods that have gone.
func (a *Agent) attach(t *tracked, claims []podClaim) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for box, cancel := range t.attaching {
		if !slices.ContainsFunc(claims, func(c podClaim) bool { return c.box == box }) {
			cancel()
			delete(t.attaching, box)
			delete(t.answers, box)
		}
	}
	for _, c := range unanswered(claims) {
		switch {
		case c.Key != t.key:
			failure := refusal.Join("the URL of the Repo "+c.Repo+" changed as the sandbox started", "start it again")
			err = errors.Join(err, c.box.Put(claim.Answer{Failure: failure}))
		case t.attaching[c.box] == nil:
			ctx, cancel := context.WithCancel(t.ctx)
			t.attaching[c.box] = cancel
			a.beside(t, func() {
				defer cancel()
				a.fetchFor(ctx, t, c)
			})
		}
	}
	return err
}

func (a *Agent) fetchFor(ctx context.Context, t *tracked, c podClaim) {
	use := cache.Use{User: c.podUID, Ref: c.Ref, Branch: c.Branch, Review: c.Review, Checkout: c.Checkout}
	if progress, err := c.box.Progress(); err == nil {
		defer func() { _ = progress.Close() }()
		use.Progress = progress
	}
	mount, err := a.cache.Attach(ctx, t.source, use)
	// A claim that was cut short stays open, for the next generation or the next agent.
	if ctx.Err() != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.attachFailure = text(err)
	t.answers[c.box] = claim.Answer{Stale: mount.Stale, Failure: text(err)}
	t.note(cmp.Or(text(err), mount.Stale))
}
