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
	settlingSamples = 40
	sampleEvery     = 250 * time.Millisecond
)

// tuneCollector keeps a burst's garbage from swelling the process, until ctx ends.
func tuneCollector(ctx context.Context) {
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(leastMemoryLimit)
	var heap liveHeap
	for limit := int64(leastMemoryLimit); timing.Sleep(ctx, sampleEvery) == nil; {
		if next := heap.limitAfter(readMemory()); next != limit {
			limit = next
			debug.SetMemoryLimit(limit)
		}
	}
}

// memoryUse is what Go counts toward its limit and cannot collect.
type memoryUse struct {
	live, stacks int64
	// overhead is the runtime's own, and the gaps between objects.
	overhead int64
}

func readMemory() memoryUse {
	const class = "/memory/classes/"
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: class + "heap/stacks:bytes"}, {Name: class + "total:bytes"},
		{Name: class + "heap/objects:bytes"}, {Name: class + "heap/free:bytes"}, {Name: class + "heap/released:bytes"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return memoryUse{live: bytes(0), stacks: bytes(1), overhead: bytes(2) - bytes(1) - bytes(3) - bytes(4) - bytes(5)}
}

// liveHeap holds the last samples.
type liveHeap [settlingSamples]int64

// limitAfter leaves ample room above a heap that has settled, as a busy server's caches do, and some
// above any. Without room the collector runs without a pause, and takes half of the CPU.
func (h *liveHeap) limitAfter(use memoryUse) int64 {
	copy(h[:], h[1:])
	h[len(h)-1] = use.live
	settled := slices.Min(h[:])
	// The stacks of a few hundred open streams would leave the heap no room.
	return use.stacks + max(leastMemoryLimit, settled+min(2*settled, max(ampleRoom, settled/2)), use.overhead+use.live+use.live/2)
}
