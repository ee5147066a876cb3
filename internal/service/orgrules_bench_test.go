package service

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// BenchmarkOrgRules gives 1,000 shelves 20 rules, and then changes one. Beside it is
// the same change made in each through the commit API, four at a time as the worker does.
func BenchmarkOrgRules(b *testing.B) {
	const shelves, rules = 1000, 20
	o := &org{stores: newStores(b), ctx: b.Context(), poll: 250 * time.Millisecond}
	o.service = o.replica(nil)
	names := []string{shelf}
	for n := 1; n < shelves; n++ {
		names = append(names, fmt.Sprintf("acme/p%04d", n))
		o.create(names[n])
	}
	o.create(handbook)
	text := strings.Repeat("Retry a failed call with backoff. ", 60)
	for n := range rules {
		o.commit(handbook, fmt.Sprintf("rules/%d.md", n), fmt.Sprintf("# Rule %d\n\n%s", n, text))
	}
	wall, cpu, runs := map[string]time.Duration{}, map[string]time.Duration{}, map[string]int{}
	measure := func(what string, work func()) {
		began, spent := time.Now(), cpuTime(b)
		work()
		wall[what], cpu[what], runs[what] = wall[what]+time.Since(began), cpu[what]+cpuTime(b)-spent, runs[what]+1
	}
	search := func(words string, want int) func() {
		return func() {
			found := expect.Value(o.service.Searches.All(o.ctx, asAdmin, gitshelf.SearchAllQuery{Text: words}))(b)
			expect.Equal(b, "the shelves searched, and those with a match", [2]int{found.Searched, found.Total}, [2]int{shelves + 1, want})
		}
	}
	measure("naming", func() { expect.Equal(b, "the shelves", o.name(handbook).Shelves, shelves) })
	for round := 0; b.Loop(); round++ {
		changed := fmt.Sprintf("# Round %d\n\n%s", round, text)
		measure("change", func() {
			o.commit(handbook, "rules/0.md", changed)
			expect.Equal(b, "those that are stuck", o.settle().Stuck, []string{})
		})
		o.has(names[shelves-1], "rules/@acme/0.md", changed)
		measure("by-hand", func() {
			var writers errgroup.Group
			writers.SetLimit(4)
			for _, name := range names {
				writers.Go(func() error { return o.tryCommit(asAdmin, name, "rules/own.md", changed) })
			}
			o.check(writers.Wait())
		})
	}
	measure("idle-look", func() { o.settle() })
	measure("first-search", search("backoff", shelves+1))
	measure("search", search("backoff", shelves+1))
	measure("search-none", search("wombat", 0))
	for what, n := range runs {
		b.ReportMetric(wall[what].Seconds()/float64(n), what+"-s")
		b.ReportMetric(cpu[what].Seconds()/float64(n), what+"-cpu-s")
	}
	b.ReportMetric(float64(wall["change"])/float64(wall["by-hand"]), "ratio")
	b.ReportMetric(float64(cpu["change"])/float64(cpu["by-hand"]), "cpu-ratio")
}

// cpuTime includes that of the git processes which have ended.
func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		expect.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
