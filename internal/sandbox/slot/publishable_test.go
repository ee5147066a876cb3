package slot_test

import (
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func TestAttach_refusesABranchThatUpstreamCannotKeep(t *testing.T) {
	t.Parallel()
	for _, other := range []string{"agent", "agent/fix/more"} {
		b := newBox(t)
		b.upstream.Commit(other, forgetest.Files{"in": "the way"})
		b.upstream.Commit("agent-fix/taken", forgetest.Files{"in": "the way"})
		b.spec.Slots[0].CheckPublishable = true
		_, err := b.try()
		wantText(t, fmt.Sprint(err), "has the branch "+other+",", "--branch agent-fix-2")

		// A slot that is not pushed may have any branch.
		b.spec.Slots[0].CheckPublishable = false
		b.attach()
	}
}

func TestAttach_refusesToPublishToSHA256(t *testing.T) {
	t.Parallel()
	for _, empty := range []bool{false, true} {
		b := newBox(t)
		b.upstream = b.forge.EmptySHA256Repo("acme/modern")
		b.spec.Slots[0].URL = b.upstream.URL
		if !empty {
			b.upstream.Commit("main", forgetest.Files{"a": "1"})
		}
		b.spec.Slots[0].CheckPublishable = true
		_, err := b.try()
		wantText(t, fmt.Sprint(err), "SHA-256", "app: false")

		b.spec.Slots[0].CheckPublishable = false
		b.attach()
		b.branch().commit("b", "2")
	}
}
