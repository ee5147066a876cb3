package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func measureRate(t testing.TB, s scale) []table {
	return ratesOf(t, s, "One server", func() []*testbed.Server { return []*testbed.Server{testbed.Start(t, unhurried)} })
}

func measureReplicas(t testing.TB, s scale) []table {
	storage := testbed.StartStorage(t)
	return ratesOf(t, s, "Three replicas", func() []*testbed.Server { return storage.Fresh(t).StartReplicas(t, 3, unhurried).Replicas })
}

// shape is a shelf's documents, and what each push does to them.
type shape interface {
	// fill pushes the documents, and returns the clone that did.
	fill(*testbed.Repo) *testbed.Repo
	// change returns the files of a writer's nth push.
	change(writer, n int) map[string]string
}

func ratesOf(t testing.TB, s scale, name string, start func() []*testbed.Server) []table {
	rates := table{{fmt.Sprintf("%s, %d writers, %d pushes", name, s.writers, s.pushes), "Pushes a second", "Server CPU for each", "Stored for each"}}
	for _, shelf := range []shape{layout{s.documents, perFolder}, flat(s.flatRate)} {
		servers := start()
		clone := shelf.fill(gitshelfPeer(servers[0]).clone(t, "first"))
		before := storedBytes(t, servers[0])
		spent := flood(t, shelf, clone, s.writers, s.pushes, servers...)
		if landed := len(servers[0].Events(project, gitshelf.EventPush)); landed != 1+s.pushes {
			t.Fatalf("%d of %d pushes have an event", landed, 1+s.pushes)
		}
		rates = append(rates, []string{
			fmt.Sprint(shelf), fmt.Sprintf("%.0f", float64(time.Second)/float64(spent.wall)), row("", []cost{spent}, cpuIn)[1],
			fmt.Sprintf("%.1f KB", float64(storedBytes(t, servers[0])-before)/1000/float64(s.pushes)),
		})
		for _, server := range servers {
			server.Stop()
		}
	}
	return []table{rates}
}

// storedBytes is what a quota counts.
func storedBytes(t testing.TB, server *testbed.Server) int64 {
	usage, err := server.API.Usage(t.Context(), project)
	check(t, err)
	return usage.Repository
}

// flood lands pushes from writers who each have a demand. Each request goes to the next server.
// The commits are made beforehand, since real clients do not share the server's cores.
func flood(t testing.TB, shelf shape, clone *testbed.Repo, count, pushes int, servers ...*testbed.Server) cost {
	writers, work := newWriters(t, servers[0], clone, count), make([][]prepared, count)
	for i, w := range writers {
		for n := i; n < pushes; n += count {
			work[i] = append(work[i], w.commit(shelf.change(i, n)))
		}
		w.objects, w.packs = nil, nil
	}
	cpu := func() (sum time.Duration) {
		for _, server := range servers {
			sum += cpuOf(t, server.PID())
		}
		return sum
	}
	var requests atomic.Int64
	next := func() string { return servers[int(requests.Add(1))%len(servers)].CloneURL(project) }
	var running sync.WaitGroup
	start, before := time.Now(), cpu()
	for i, w := range writers {
		running.Go(func() {
			for _, commit := range work[i] {
				w.push(commit, next)
			}
		})
	}
	running.Wait()
	return cost{wall: time.Since(start) / time.Duration(pushes), cpu: (cpu() - before) / time.Duration(pushes)}
}
