package serve

import (
	"runtime"
	"slices"
	"testing"
)

func TestLiveHeap_hasSomeRoomAtOnce_andMoreWhileItStays(t *testing.T) {
	var heap liveHeap
	for i, step := range []struct{ live, samples, limit int64 }{{1, 1, 82}, {60, 1, 112}, {1, 1, 82}, {60, settlingSamples - 1, 112}, {60, 1, 158}, {1, 1, 82}} {
		var limit int64
		for range step.samples {
			limit = heap.limitAfter(memoryUse{live: step.live << 20, stacks: 2 << 20, overhead: 20 << 20}) >> 20
		}
		if limit != step.limit {
			t.Errorf("step %d gives %d MiB, want %d", i, limit, step.limit)
		}
	}
}

func TestLiveHeap_leavesALargeHeapLessRoomForItsSize(t *testing.T) {
	for live, want := range map[int64]int64{10: 80, 40: 120, 150: 246, 1000: 1500} {
		heap := liveHeap(slices.Repeat([]int64{live << 20}, settlingSamples))
		if got := heap.limitAfter(memoryUse{live: live << 20}) >> 20; got != want {
			t.Errorf("%d MiB gives %d, want %d", live, got, want)
		}
	}
}

func TestReadMemory_tellsObjectsFromOverhead(t *testing.T) {
	const size = 64 << 20
	held := make([]byte, size)
	runtime.GC()
	if use := readMemory(); use.live < size || use.stacks <= 0 || use.overhead <= 0 || use.overhead >= size {
		t.Errorf("with %d bytes held: %+v", size, use)
	}
	runtime.KeepAlive(held)
}
