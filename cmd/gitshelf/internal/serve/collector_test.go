package serve

import "testing"

func TestLiveHeap_raisesTheLimitOnlyWhileItStays(t *testing.T) {
	var heap liveHeap
	for i, step := range []struct{ live, limit int64 }{{100, 80}, {1, 80}, {100, 80}, {90, 80}, {100, 80}, {100, 80}, {100, 270}, {1, 80}} {
		if got := heap.limitAfter(step.live<<20) >> 20; got != step.limit {
			t.Errorf("sample %d gives %d MiB, want %d", i, got, step.limit)
		}
	}
}
