package cache_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestAttach_manyProcessesCloneOnce(t *testing.T) {
	n := newNode(t)
	var processes []*exec.Cmd
	for range 4 {
		processes = append(processes, n.spawn(job{Token: n.forge.ReadToken}))
	}
	for _, process := range processes {
		must(t, process.Wait())
	}
	packs, err := filepath.Glob(n.mount().Path("objects", "pack", "*.pack"))
	if users := n.status().Users; err != nil || len(users) != 4 || len(packs) != 1 {
		t.Errorf("users %q, packs %q, %v", users, packs, err)
	}
	n.wantRefsOfUpstream()
}

func TestAttach_sharesOnlyAFetchThatBeganAfterIt(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	release := n.upstream.Hold()
	defer release()
	held := make(chan error, 1)
	go func() { _, err := n.try(n.repo); held <- err }()
	n.waitUntilHeld(n.upstream)
	attaches := []<-chan error{held}
	for range 8 {
		attaches = append(attaches, n.attachBehindLock("folder.begin("))
	}
	release()
	for _, attached := range attaches {
		must(t, <-attached)
	}
	// The clone, the held fetch, and one for all that came during it.
	if fetches := n.status().Generation; fetches != 3 {
		t.Errorf("there were %d fetches", fetches)
	}
}

func TestAttach_fourClonesAtOnceHoldUpNoFetch(t *testing.T) {
	n := newNode(t)
	n.attach(n.repo)
	var cold []*forgetest.Repo
	var releases []func()
	var clones sync.WaitGroup
	for i := range 5 {
		upstream := n.forge.EmptyRepo(fmt.Sprint("acme/cold", i))
		cold, releases = append(cold, upstream), append(releases, upstream.Hold())
		clones.Go(func() {
			if _, err := n.try(n.repoOf(upstream)); err != nil {
				t.Error(err)
			}
		})
	}
	waiting := func() (count int) {
		for _, upstream := range cold {
			count += upstream.Waiting()
		}
		return count
	}
	testbed.Eventually(t, "four clones run", func() bool { return waiting() >= 4 })
	n.attach(n.repo)
	if count := waiting(); count != 4 {
		t.Errorf("%d clones run at once", count)
	}
	for _, release := range releases {
		release()
	}
	clones.Wait()
}

func TestAttach_outlivesTheAskThatItWaitedFor(t *testing.T) {
	n := newNode(t)
	release := n.upstream.Hold()
	ctx, cancel := context.WithCancel(t.Context())
	first := make(chan error)
	go func() { _, err := n.Attach(ctx, n.repo, cache.Use{User: "leaver"}); first <- err }()
	n.waitUntilHeld(n.upstream)
	second := make(chan error)
	go func() { _, err := n.try(n.repo); second <- err }()
	cancel()
	wantError(t, <-first, "canceled")
	release()
	must(t, <-second)
	if users := n.status().Users; !slices.Equal(users, []string{"box"}) {
		t.Errorf("the users are %q", users)
	}
}

// stopMidPack makes the forge send only the start of a large new commit, until resume.
func (n *node) stopMidPack() (resume func()) {
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	n.upstream.Commit("main", forgetest.Files{"noise": string(noise)})
	home := filepath.Dir(filepath.Dir(n.upstream.Dir))
	config, hook := filepath.Join(home, ".gitconfig"), filepath.Join(home, "hook")
	script := fmt.Sprintf("#!/bin/sh\n\"$@\" | head -c 500000\nwhile [ -e %s ]; do sleep 0.1; done\n", shell.Quote(config))
	must(n.t, durable.WriteFile(hook, []byte(script), 0o700))
	must(n.t, os.WriteFile(config, []byte("[uploadpack]\n\tpackObjectsHook = "+hook+"\n"), 0o600))
	return func() { _ = os.Remove(config) }
}

func TestAttach_afterKills(t *testing.T) {
	n := newNode(t)
	killMidPack := func(objects string) {
		resume := n.stopMidPack()
		defer resume()
		process := n.spawn(job{Token: n.forge.ReadToken})
		testbed.Eventually(t, "a pack is arriving", func() bool {
			partial, _ := filepath.Glob(filepath.Join(objects, "pack", "tmp_pack_*"))
			return len(partial) > 0
		})
		kill(process)
	}
	killMidPack(filepath.Join(n.dir, "state", n.key(), "fetch", "objects"))
	if n.status().Present {
		t.Error("half a clone counts as present")
	}
	must(t, os.MkdirAll(n.mount().Path("objects", "pack"), 0o755)) // as if killed while moving in
	n.attach(n.repo)
	n.wantRefsOfUpstream()

	killMidPack(n.mount().Path("objects"))
	n.upstream.Git("branch", "--move", "main", "trunk")
	for _, lock := range []string{"HEAD.lock", "packed-refs.lock", "refs/heads/main.lock", "refs/heads/trunk.lock"} {
		must(t, os.WriteFile(n.mount().Path(lock), nil, 0o644))
	}
	n.attach(n.repo)
	n.wantRefsOfUpstream()
	n.git("fsck", "--full")
	if left, _ := filepath.Glob(n.mount().Path("objects", "pack", "tmp_*")); len(left) > 0 {
		t.Errorf("%q stayed", left)
	}
}
