package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// maxRefusals ends a client's retries when it is something else that is wrong.
const maxRefusals = 200

func comparePeers(t testing.TB, s scale) []table {
	peers := []peer{backendPeer(t), gitshelfPeer(testbed.Start(t, unhurried))}
	if _, err := exec.LookPath("gitea"); err == nil {
		peers = append(peers, giteaPeer(t))
	}
	shelf, heading := layout{s.documents, perFolder}, []string{fmt.Sprint(s.documents, " documents")}
	var clones, fetches, pushes []contender
	for _, p := range peers {
		r := shelf.fill(p.clone(t, "first"))
		heading = append(heading, p.name)
		clones = append(clones, cloning(t, p))
		fetches = append(fetches, contender{pid: p.pid, do: func(int) { r.Git("fetch", "--quiet") }})
		pushes = append(pushes, pushing(p, r, shelf))
	}
	cloned, fetched, pushed := race(t, s.rounds, clones), race(t, 10*s.rounds, fetches), race(t, s.rounds, pushes)

	crowds, refusals := make([]cost, len(peers)), []string{"… refusals"}
	for i, p := range peers {
		var refused int64
		crowds[i].wall, refused = crowd(t, p, s)
		refusals = append(refusals, fmt.Sprint(refused))
	}
	return []table{{
		heading,
		row("One small push, wall", pushed, wallOf), row("… server CPU", pushed, cpuIn),
		row(fmt.Sprintf("%d writers × %d pushes, wall", s.clients, s.pushesEach), crowds, wallOf), refusals,
		row("Repeated clone, wall", cloned, wallOf), row("… server CPU", cloned, cpuIn),
		row("Fetch with nothing new, wall", fetched, wallOf), row("… server CPU", fetched, cpuIn),
	}}
}

func cloning(t testing.TB, p peer) contender {
	r := p.home(t, "cloner")
	return contender{
		pid:     p.pid,
		prepare: func(int) { check(t, os.RemoveAll(filepath.Join(r.Dir, "copy"))) },
		do:      func(int) { r.Git("clone", "--quiet", "--no-checkout", p.url, "copy") },
	}
}

// pushing rewrites one document, with a new title, so that a manifest changes too.
func pushing(p peer, r *testbed.Repo, shelf layout) contender {
	return contender{
		pid: p.pid,
		prepare: func(round int) {
			r.Write(shelf.path(round), document(-1-round))
			r.Git("commit", "--quiet", "--message", "Rewrite a lesson", "--", shelf.path(round))
		},
		do: func(int) { r.Git("push", "--quiet") },
	}
}

// crowd has clients commit and push at once, and pull and retry when refused.
func crowd(t testing.TB, p peer, s scale) (wall time.Duration, refusals int64) {
	clients := make([]*testbed.Repo, s.clients)
	for i := range clients {
		clients[i] = p.clone(t, fmt.Sprint("client-", i))
	}
	var refused atomic.Int64
	var running sync.WaitGroup
	start := time.Now()
	for i, r := range clients {
		running.Go(func() {
			for n := range s.pushesEach {
				path := fmt.Sprintf("memory/topic-0/client-%d-%d.md", i, n)
				r.Write(path, document(1e6+i*s.pushesEach+n))
				r.Git("add", path)
				r.Git("commit", "--quiet", "--message", "Add a lesson")
				refused.Add(pushUntilAccepted(t, r))
			}
		})
	}
	running.Wait()
	return time.Since(start), refused.Load()
}

func pushUntilAccepted(t testing.TB, r *testbed.Repo) (refusals int64) {
	for ; ; refusals++ {
		output, err := r.Try("push", "--quiet")
		if err == nil {
			return refusals
		}
		if refusals == maxRefusals {
			t.Fatalf("git push: %v\n%s", err, output)
		}
		_, _ = r.Try("pull", "--quiet") // if it failed, the push fails again
	}
}
