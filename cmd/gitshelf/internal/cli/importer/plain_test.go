package importer

import (
	"fmt"
	"slices"
	"testing"
)

func TestBatches(t *testing.T) {
	var refs []string
	for i := range 2*refsPerPush + 2 {
		refs = append(refs, fmt.Sprintf("refs/heads/%04d", i))
	}
	for first, wantSizes := range map[string][]int{
		refs[7]: {1, refsPerPush, refsPerPush, 1},
		"":      {refsPerPush, refsPerPush, 2},
	} {
		got := batches(refs, first)
		var sizes []int
		for _, batch := range got {
			sizes = append(sizes, len(batch))
		}
		if !slices.Equal(sizes, wantSizes) || first != "" && got[0][0] != first {
			t.Errorf("first %q: sizes %v, starting with %s", first, sizes, got[0][0])
		}
		if all := slices.Concat(got...); !slices.Equal(slices.Sorted(slices.Values(all)), refs) {
			t.Errorf("first %q: a ref was lost or repeated", first)
		}
	}
}
