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
	return rateOf(t, s, "One server", testbed.Start(t, unhurried))
}

func measureReplicas(t testing.TB, s scale) []table {
	return rateOf(t, s, "Three replicas", testbed.StartStorage(t).StartReplicas(t, 3, unhurried).Replicas...)
}

func rateOf(t testing.TB, s scale, name string, servers ...*testbed.Server) []table {
	shelf := layout{s.documents, perFolder}
	shelf.fill(gitshelfPeer(servers[0]).clone(t, "first"))
	spent := flood(t, shelf, s.writers, s.pushes, servers...)
	if landed := len(servers[0].Events(project, gitshelf.EventPush)); landed != 1+s.pushes {
		t.Fatalf("%d of %d pushes have an event", landed, 1+s.pushes)
	}
	return []table{{
		{fmt.Sprintf("%d writers in process, %d pushes", s.writers, s.pushes), "Pushes a second", "Server CPU for each"},
		{name, fmt.Sprintf("%.0f", float64(time.Second)/float64(spent.wall)), row("", []cost{spent}, cpuIn)[1]},
	}}
}

// flood lands pushes from writers who each have a demand and a document. Each
// request goes to the next server.
func flood(t testing.TB, shelf layout, count, pushes int, servers ...*testbed.Server) cost {
	writers := make([]*writer, count)
	for i := range writers {
		writers[i] = newWriter(t, servers[0], fmt.Sprint("writer-", i), shelf.path(i))
	}
	cpu := func() (sum time.Duration) {
		for _, server := range servers {
			sum += cpuOf(t, server.PID())
		}
		return sum
	}
	var requests, taken atomic.Int64
	next := func() string { return servers[int(requests.Add(1))%len(servers)].CloneURL(project) }
	var running sync.WaitGroup
	start, before := time.Now(), cpu()
	for _, w := range writers {
		running.Go(func() {
			for n := taken.Add(1); n <= int64(pushes); n = taken.Add(1) {
				w.push(document(2e6+int(n)), next)
			}
		})
	}
	running.Wait()
	return cost{wall: time.Since(start) / time.Duration(pushes), cpu: (cpu() - before) / time.Duration(pushes)}
}
