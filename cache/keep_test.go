package cache_test

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestKeep_newestAnswersAndTheNextTakesOver(t *testing.T) {
	n := newNode(t)
	stop := n.keep(n.repo)
	wantError(t, n.refresh(), "not cloned")
	n.attach(n.repo)

	var process *exec.Cmd
	n.listening(func() { process = n.spawn(job{Keep: true, Token: "wrong"}) })
	wantError(t, n.refresh(), "Authentication failed")

	n.upstream.Commit("main", forgetest.Files{"news": ""})
	release := n.upstream.Hold()
	answer := make(chan error)
	go func() { answer <- n.refresh() }()
	n.waitUntilHeld(n.upstream)
	kill(process)
	release()
	must(t, <-answer)
	n.wantRefsOfUpstream()

	stop()
	wantError(t, n.refresh(), "cannot be reached")
	n.keep(n.repo)
	testbed.Eventually(t, "the dead socket is swept", func() bool { return len(n.mount().Sockets()) == 1 })
}

func TestKeep_manyKeepersFetchAsOne(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	const interval = 500 * time.Millisecond
	var mu sync.Mutex
	var starts []time.Time
	var byOlder atomic.Int32
	repo := n.repo
	repo.Interval = interval
	repo.Credential = func(ctx context.Context) (cache.Credential, error) { byOlder.Add(1); return n.repo.Credential(ctx) }
	n.keep(repo)
	n.keep(repo)
	repo.Credential = func(ctx context.Context) (cache.Credential, error) {
		mu.Lock()
		defer mu.Unlock()
		starts = append(starts, time.Now())
		return n.repo.Credential(ctx)
	}
	stop := n.keep(repo)
	waitForFetches := func(count int) {
		testbed.Eventually(t, "the interval passes", func() bool { mu.Lock(); defer mu.Unlock(); return len(starts) >= count })
	}
	waitForFetches(1)
	before, attachedAt := byOlder.Load(), n.status().AttachedAt
	n.upstream.Commit("main", forgetest.Files{"news": ""})
	waitForFetches(4)
	if byOlder.Load() != before || !n.status().AttachedAt.Equal(attachedAt) {
		t.Error("an older keeper fetched, or a fetch counted as an attach")
	}
	stop()
	for i := 1; i < len(starts); i++ {
		if gap := starts[i].Sub(starts[i-1]); gap < interval*8/10 {
			t.Errorf("two fetches were %s apart", gap)
		}
	}
	testbed.Eventually(t, "an older keeper takes over", func() bool {
		return byOlder.Load() > before && n.git("rev-parse", "main") == n.upstream.Ref("main")
	})
}

func TestKeep_delaysAFloodAndStillAnswersFresh(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	n.keep(n.repo)
	start := time.Now()
	for range 6 {
		must(t, n.refresh())
	}
	n.upstream.Commit("main", forgetest.Files{"news": ""})
	must(t, n.refresh())
	n.wantRefsOfUpstream()
	if took := time.Since(start); took < 4*time.Second {
		t.Errorf("two fetches beyond the burst were let through in %s", took)
	}
}

func TestKeep_answersOnlyForWhatItHolds(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	n.keep(n.repo)
	requests, foreign := n.forge.Requests(), objectOf("of another repository")
	for want, request := range map[string]mount.Request{
		"the only request": {Verb: "push"},
		"only request is":  {Verb: mount.Refresh, Object: &lfspointer.Pointer{OID: "../../state"}},
		"no file of":       {Verb: mount.Refresh, Object: &foreign},
	} {
		wantError(t, n.mount().Ask(t.Context(), request), want)
	}
	if n.forge.Requests() != requests {
		t.Error("a bad request reached the remote")
	}
}

func TestKeep_cachesLargeFilesOfFollowedBranches(t *testing.T) {
	testbed.Need(t, "git-lfs")
	n := newNode(t)
	n.attach(n.repo)
	n.keep(n.repo)
	n.upstream.CommitLFS("main", "a.bin", "new")
	must(t, n.refresh())
	testbed.Eventually(t, "the object is cached", func() bool {
		_, err := os.Stat(n.mount().ObjectPath(objectOf("new")))
		return err == nil
	})
}
