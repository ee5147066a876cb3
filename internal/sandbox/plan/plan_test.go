package plan

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestPlan_Entries_ofASharedServerAreTheRunsOwn(t *testing.T) {
	fence := []Entry{{Match: "git.example/acme/"}, {Match: "git.example/zeta/"}, {Match: "git.example/libs/"}, {Match: "git.example/libs/one/deep/"}}
	p := Plan{Slots: []Slot{{Entry: fence[0].Match, Fence: fence}}, Reads: []string{"git.example/libs/one"}}
	expect.Equal(t, "the entries", p.Entries(), fence)
	p.Slots[0].OwnEntries = true
	expect.Equal(t, "the entries with services", p.Entries(), []Entry{fence[0], fence[2], fence[3]})
}
