package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/internal/driver"
)

// refillPause is the time between tries to fill a cache that a pod has mounted already.
const refillPause = 10 * time.Second

// fill fetches a pod's caches before it starts, and again whenever one is empty: in a
// pod that waits to be bound, or after someone has wiped the cache's folder.
func (a *Agent) fill(s *served) error {
	started, empty := s.hasStarted(), a.emptyCaches(s)
	if repo := a.replacedCache(s); repo != "" {
		lost := refusal.Join("the folder of the cache of "+repo+" was moved or deleted on its node, so no new clone can reach this pod", "start a new pod")
		if s.status.CacheLost = lost; !started {
			s.status.Failure = lost
		}
		return nil
	}
	for _, repo := range empty {
		a.noteWipe(repo, s.keys[repo])
	}
	if s.fetch != nil {
		if over, err := a.followFetch(s, started); !over {
			return err
		}
		return a.fill(s)
	}
	if len(empty) > 0 || s.status.CacheLost != "" || s.orders != nil && !started && s.status.Failure == "" {
		a.beginFetch(s)
	}
	if started && s.orders != nil && s.calls == nil {
		return a.openSwitchboard(s)
	}
	return nil
}

func (a *Agent) emptyCaches(s *served) (repos []string) {
	for _, repo := range slices.Sorted(maps.Keys(s.keys)) {
		if s.status.Failure == "" && !mount.Mount(cache.Dir(a.CacheDir, s.keys[repo])).Present() {
			repos = append(repos, repo)
		}
	}
	return repos
}

// noteWipe tells all that borrow from the cache, since it may be full again before their own passes.
func (a *Agent) noteWipe(repo, key string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.pods {
		if s.mounts(key) && s.status.CacheLost == "" && s.hasStarted() {
			s.status.CacheLost = "its node lost the cache of " + repo + ", and is cloning it again"
		}
	}
}

// replacedCache names a Repo whose folder the pod still mounts, although the node has another in its place, or none.
func (a *Agent) replacedCache(s *served) string {
	for repo, dir := range s.cacheDirs {
		mounted, err := os.Stat(dir)
		current, _ := os.Stat(cache.Dir(a.CacheDir, s.keys[repo])) // One that has gone is not the same.
		if err == nil && !os.SameFile(mounted, current) && driver.IsMounted(dir) {
			return repo
		}
	}
	return ""
}

// followFetch reports whether the fetch is over and done with.
func (a *Agent) followFetch(s *served, started bool) (over bool, _ error) {
	f := s.fetch
	f.mu.Lock()
	defer f.mu.Unlock()
	first := f.bound && !started
	switch {
	case f.endedAt.IsZero():
		if first {
			s.status.Progress = f.progress
		}
		return false, nil
	case first && f.failure != nil:
		s.status.Progress, s.status.Failure = "", clip.Bytes(f.failure.Error(), maxReportBytes)
	case first:
		s.status.Progress, s.status.Notices = "", f.notices
		// The sockets come first, as the attach asks them for submodules.
		if s.calls == nil {
			if err := a.openSwitchboard(s); err != nil {
				return false, err
			}
		}
		if err := s.start(); err != nil {
			return false, err
		}
	case f.failure != nil && (started || s.orders == nil) && time.Since(f.endedAt) < refillPause:
		if started {
			s.status.CacheLost = clip.Bytes("its node lost a cache, and cannot clone it again: "+f.failure.Error(), maxReportBytes)
		}
		return false, nil
	case f.failure == nil && s.status.CacheLost != "":
		s.status.CacheLost, s.status.Refills = "", s.status.Refills+1
		a.Metrics.refills.Inc()
	}
	s.fetch = nil
	return true, nil
}

// wanted is one use of a Repo's cache.
type wanted struct {
	slot, repo string
	cache.Use
}

func (s *served) wanted() (all []wanted) {
	if s.orders == nil {
		for repo := range s.keys {
			all = append(all, wanted{slot: repo, repo: repo})
		}
		return all
	}
	for i, slot := range s.spec.Slots {
		all = append(all, wanted{slot.Name, s.orders.Repos[i], cache.Use{
			Ref: slot.Ref, Branch: s.spec.Branch, Review: s.spec.ReviewSHA, Checkout: mount.NewCheckout(slot.Sparse, s.orders.LFSVariables),
		}})
	}
	// A pod may mount more than its slots use.
	for repo := range s.keys {
		if !slices.Contains(s.orders.Repos, repo) {
			all = append(all, wanted{slot: repo, repo: repo})
		}
	}
	return all
}

func (a *Agent) beginFetch(s *served) {
	f, all := &fetch{bound: s.orders != nil}, s.wanted()
	s.fetch = f
	a.running.Go(func() {
		failures := make([]error, len(all))
		var fetches sync.WaitGroup
		for i, one := range all {
			fetches.Go(func() {
				if err := a.fetchFor(s, one, f); err != nil {
					failures[i] = fmt.Errorf("slot %s: %w", one.slot, err)
				}
			})
		}
		fetches.Wait()
		// One that was cut short is for the next agent.
		if s.ctx.Err() != nil {
			return
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.endedAt, f.failure = time.Now(), cmp.Or(failures...)
		// Behind the Repos' passes, so that a sandbox is never seen ready before it is seen stale.
		a.queue.Add(podRequest(s.name.Namespace, s.name.Name))
	})
}

func (a *Agent) fetchFor(s *served, one wanted, f *fetch) error {
	name := client.ObjectKey{Namespace: s.name.Namespace, Name: one.repo}
	repo, err := a.liveRepo(s.ctx, name)
	if err != nil {
		return err
	}
	t := a.track(repo)
	if t.key != s.keys[one.repo] {
		return errors.New(refusal.Join("the URL of the Repo "+one.repo+" has changed since the pod mounted it", "start a new pod"))
	}
	one.User, one.Progress = string(s.uid), f
	attached, err := a.cache.Attach(s.ctx, t.source, one.Use)
	if s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	if attached.Stale != "" {
		fmt.Fprintf(f, "warning: slot %s is attached from the node's cache as it is: %s\n", one.slot, strings.ReplaceAll(attached.Stale, "\n", "; "))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.attachFailure = text(err)
	t.note(cmp.Or(text(err), attached.Stale))
	a.queue.Add(ctrl.Request{NamespacedName: name})
	a.sweepSoon() // A clone may have taken the cache over its budget.
	return err
}

// Write takes the progress of a fetch.
func (f *fetch) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for line := range strings.FieldsFuncSeq(string(p), func(r rune) bool { return r == '\r' || r == '\n' }) {
		f.progress = clip.Bytes(strings.TrimSpace(line), maxProgressBytes)
		if strings.HasPrefix(line, "warning: ") || strings.HasPrefix(line, "Cloning ") {
			f.notices = clip.Bytes(f.notices+line+"\n", maxReportBytes)
		}
	}
	return len(p), nil
}

func missingRepo(name client.ObjectKey) error {
	return refusal.New(gitshelf.ErrNotFound, "namespace %s has no Repo %s", name.Namespace, name.Name).Fix("apply it, or run gitshelf up")
}
