package replicas

import (
	"flag"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var projects = flag.Int("projects", 10000, "projects that BenchmarkManyProjects makes")

// idleTime lets the work that follows a start run.
const idleTime = 10 * time.Second

// BenchmarkManyProjects starts a server whose projects each have a copy on disk.
func BenchmarkManyProjects(b *testing.B) {
	for name, env := range map[string]func(*testing.B) []string{
		"embedded": func(*testing.B) []string { return nil },
		"replica":  func(b *testing.B) []string { return testbed.StartStorage(b).Env() },
	} {
		b.Run(name, func(b *testing.B) {
			server := testbed.Start(b, testbed.Options{Env: env(b), Measured: true})
			emptyStart := (timeStart(server) + timeStart(server) + timeStart(server)) / 3
			emptyMemory := idleMemory(server)
			fill(b, server)
			var start time.Duration
			for b.Loop() {
				start += timeStart(server)
			}
			start /= time.Duration(b.N)
			memory := idleMemory(server)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(start.Seconds(), "start-s")
			b.ReportMetric(start.Seconds()/emptyStart.Seconds(), "start/empty")
			b.ReportMetric(memory/1e6, "idle-MB")
			b.ReportMetric(memory/emptyMemory, "idle/empty")
		})
	}
}

func timeStart(server *testbed.Server) time.Duration {
	server.Stop()
	began := time.Now()
	server.Restart()
	return time.Since(began)
}

// idleMemory is the most that was resident since the start.
func idleMemory(server *testbed.Server) float64 {
	time.Sleep(idleTime)
	return float64(server.PeakMemory())
}

func fill(b *testing.B, server *testbed.Server) {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range *projects {
		group.Go(func() error {
			project, err := server.API.CreateProject(b.Context(), gitshelf.ProjectRequest{Name: fmt.Sprintf("org-%d/project-%d", i%100, i)})
			if err == nil {
				_, err = server.API.ListRefs(b.Context(), project.Name)
			}
			return err
		})
	}
	expect.NoError(b, group.Wait())
}

// BenchmarkWriters has 16 writers commit to one shelf, and reports the longest that one waited.
func BenchmarkWriters(b *testing.B) {
	storage := testbed.StartStorage(b)
	for _, count := range []int{1, 3} {
		b.Run(fmt.Sprint(count, "-replicas"), func(b *testing.B) {
			w := newWorld(b, storage.Fresh(b).StartReplicas(b, count, testbed.Options{Measured: true}), "app")
			var next atomic.Int64
			var group errgroup.Group
			longest := make([]time.Duration, clients)
			b.ResetTimer()
			for client := range clients {
				group.Go(func() error {
					for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
						began := time.Now()
						if _, err := w.API.Commit(b.Context(), w.name, note(fmt.Sprintf("memory/%d/%d.md", client, i))); err != nil {
							return err
						}
						longest[client] = max(longest[client], time.Since(began))
					}
					return nil
				})
			}
			expect.NoError(b, group.Wait())
			b.ReportMetric(slices.Max(longest).Seconds(), "longest-s")
		})
	}
}

// BenchmarkCrossing times how soon a push through the balancer is on a mirror, and in another replica's stream.
func BenchmarkCrossing(b *testing.B) {
	f := newForge(b)
	fleet := testbed.StartStorage(b).StartReplicas(b, 3, f.options())
	b.Run("mirror", func(b *testing.B) {
		w := newWorld(b, fleet, "mirrored")
		w.mirrorTo(f)
		for i := 0; b.Loop(); i++ {
			commit(b, w.Server, w.name, fmt.Sprintf("memory/%d.md", i))
			w.awaitMirror(gitshelf.MirrorSynced)
		}
	})
	b.Run("stream", func(b *testing.B) {
		w := newWorld(b, fleet, "watched")
		next, stop := iter.Pull2(w.replicas[1].API.WatchEvents(b.Context(), w.name, w.project.Seq))
		defer stop()
		for i := 0; b.Loop(); i++ {
			for seen, want := int64(0), commit(b, w.replicas[0], w.name, fmt.Sprintf("memory/%d.md", i)).Seq; seen < want; {
				event, err, _ := next()
				seen = expect.Value(event, err)(b).Seq
			}
		}
	})
}
