package serve

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
)

const (
	// leastMemoryLimit makes the collector work harder before the heap grows past it.
	leastMemoryLimit = 80 << 20
	// ampleRoom keeps a run of large requests, which settles too, from tripling the process.
	ampleRoom = 96 << 20
	// gcPercent lets it rest below that, since the live heap is small.
	gcPercent = 400
	// A heap counts as settled once it has stayed for this many samples.
	settlingSamples = 5
	sampleEvery     = 2 * time.Second
)

// tuneCollector keeps a burst's garbage from swelling the process, until ctx ends.
func tuneCollector(ctx context.Context) {
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(leastMemoryLimit)
	var heap liveHeap
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for limit := int64(leastMemoryLimit); timing.Sleep(ctx, sampleEvery) == nil; {
		metrics.Read(sample)
		// Go counts stacks toward the limit, and those of a few hundred open streams would leave the heap no room.
		live, stacks := int64(sample[0].Value.Uint64()), int64(sample[1].Value.Uint64())
		if next := heap.limitAfter(live) + stacks; next != limit {
			limit = next
			debug.SetMemoryLimit(limit)
		}
	}
}

// liveHeap holds the last samples.
type liveHeap [settlingSamples]int64

// limitAfter leaves room above a heap that has settled, as a busy server's caches
// do. Under a fixed limit, the collector would then take half of the CPU.
func (h *liveHeap) limitAfter(sample int64) int64 {
	copy(h[:], h[1:])
	h[len(h)-1] = sample
	settled := slices.Min(h[:])
	return max(leastMemoryLimit, settled+min(2*settled, max(ampleRoom, settled/2)))
}
