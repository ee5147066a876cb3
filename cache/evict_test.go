package cache_test

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func (n *node) wantEvicted(count int, policy cache.Policy) {
	n.t.Helper()
	evicted, err := n.Evict(n.t.Context(), policy)
	if err != nil || len(evicted) != count {
		n.t.Fatalf("evicted %+v, %v; want %d", evicted, err, count)
	}
}

func TestEvict_keepsWhatIsUsedBoundOrRecent(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	dead := func(string) bool { return false }
	n.wantEvicted(0, cache.Policy{})
	n.wantEvicted(1, cache.Policy{Live: dead, DryRun: true})
	if all, err := n.List(); err != nil || len(all) != 1 || !all[0].Present || all[0].Size == 0 || len(all[0].Users) != 1 {
		t.Fatalf("after a dry run: %+v, %v", all, err)
	}
	must(t, n.Release("another"))
	n.wantEvicted(0, cache.Policy{})
	must(t, n.Release("box"))
	n.wantEvicted(0, cache.Policy{TTL: time.Hour})
	n.wantEvicted(0, cache.Policy{Bound: func(s cache.Status) bool { return s.Key == n.key() }})
	stop := n.keep(n.repo)
	n.wantEvicted(0, cache.Policy{})
	stop()

	n.wantEvicted(1, cache.Policy{})
	if _, err := n.Status(n.key()); !errors.Is(err, gitshelf.ErrNotFound) {
		t.Errorf("the status of an evicted repository gave %v", err)
	}
	for _, folder := range []string{"repos", "state", "trash"} {
		if left, _ := os.ReadDir(filepath.Join(n.dir, folder)); len(left) > 0 {
			t.Errorf("%s still holds %v", folder, left)
		}
	}
	n.attach(n.repo)
	n.wantRefsOfUpstream()
	n.wantEvicted(1, cache.Policy{Live: dead})
}

func TestTrim_takesTheOldestThatIsNotInUse(t *testing.T) {
	n := newNode(t)
	var total int64
	for _, name := range []string{"mounted", "old", "new"} {
		n.attach(n.repoOf(n.forge.Repo("acme/" + name)))
	}
	must(t, n.Release("box"))
	for _, held := range expect.Value(n.List())(t) {
		total += held.Size
	}
	policy := cache.Policy{Bound: func(held cache.Status) bool { return path.Base(held.Identity) == "mounted" }}
	for _, step := range []struct {
		budget int64
		want   string
	}{{total, ""}, {total - 1, "old"}, {0, "new"}, {0, ""}} {
		evicted, left, err := n.Trim(t.Context(), step.budget, policy)
		must(t, err)
		got := ""
		for _, gone := range evicted {
			got, total = got+path.Base(gone.Identity), total-gone.Size
		}
		expect.Equal(t, "what went", got, step.want)
		expect.Equal(t, "the bytes left", left, total)
	}
}

func TestEvict_passesOverAnAttachInAnotherProcess(t *testing.T) {
	n := newNode(t)
	release := n.upstream.Hold()
	process := n.spawn(job{Token: n.forge.ReadToken})
	n.waitUntilHeld(n.upstream)
	n.wantEvicted(0, cache.Policy{})
	release()
	must(t, process.Wait())
	n.wantEvicted(0, cache.Policy{})
}

func TestEvict_attachWaitsForItAndClonesAnew(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	must(t, n.Release("box"))
	var attached <-chan error
	n.wantEvicted(1, cache.Policy{Bound: func(cache.Status) bool {
		attached = n.attachBehindLock("(*Cache).hold(")
		return false
	}})
	must(t, <-attached)
	n.wantRefsOfUpstream()
	n.wantEvicted(0, cache.Policy{})
}

func TestEvict_seesAFolderThatAnotherMade(t *testing.T) {
	n := newNode(t)
	must(t, os.Mkdir(n.mount().Path(), 0o755))
	n.wantEvicted(1, cache.Policy{TTL: time.Hour})
}
