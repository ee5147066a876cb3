// Package rounds compares pieces of work that take turns, so that a change in
// the machine's load falls on all alike.
package rounds

import (
	"slices"
	"testing"
	"time"
)

// Work is one of the things compared. Run returns the time that counts.
type Work struct {
	Name string
	Run  func() time.Duration
}

// Compare runs each once to warm up, and then once in each of the benchmark's
// rounds. It prints each one's median, and the ratio to the first one's.
func Compare(b *testing.B, all ...Work) {
	for _, work := range all {
		work.Run()
	}
	times := make([][]time.Duration, len(all))
	for b.Loop() {
		for i, work := range all {
			times[i] = append(times[i], work.Run().Round(time.Millisecond))
		}
	}
	for i, work := range all {
		b.Logf("%-36s %6.2f s %6.2f ×   from %v to %v", work.Name, median(times[i]), median(times[i])/median(times[0]), slices.Min(times[i]), slices.Max(times[i]))
	}
	b.ReportMetric(0, "ns/op")
}

// Time returns how long work takes.
func Time(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func median(times []time.Duration) (seconds float64) {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]).Seconds() / 2
}
