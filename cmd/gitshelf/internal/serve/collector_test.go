package serve

import (
	"slices"
	"testing"
)

func TestLiveHeap_raisesTheLimitOnlyWhileItStays(t *testing.T) {
	var heap liveHeap
	for i, step := range []struct{ live, limit int64 }{{100, 80}, {1, 80}, {100, 80}, {90, 80}, {100, 80}, {100, 80}, {100, 186}, {1, 80}} {
		if got := heap.limitAfter(step.live<<20) >> 20; got != step.limit {
			t.Errorf("sample %d gives %d MiB, want %d", i, got, step.limit)
		}
	}
}

func TestLiveHeap_leavesALargeHeapLessRoomForItsSize(t *testing.T) {
	for live, want := range map[int64]int64{10: 80, 40: 120, 150: 246, 1000: 1500} {
		heap := liveHeap(slices.Repeat([]int64{live << 20}, settlingSamples))
		if got := heap.limitAfter(live<<20) >> 20; got != want {
			t.Errorf("%d MiB gives %d, want %d", live, got, want)
		}
	}
}
