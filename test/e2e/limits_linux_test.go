package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// The settings that the tests lower. All others are the defaults.
const (
	pushSize, inflatedSize, blobSize = 8 << 20, 1 << 30, 2 << 20
	lfsSize, commitBody              = 1 << 20, 1 << 20
	objects, burst                   = 2000, 200
)

// limit is one bound that docs/limits.md states.
type limit struct {
	name string
	// most is accepted, and one more is refused with says.
	most int
	says string
	// try returns the refusal of that amount, in a project of its own.
	try func(c capped, amount int) error

	kind gitshelf.Kind
	// overOnly is for a limit that takes long to reach, or lies behind another.
	overOnly bool
	// slow is for one that only the full run has time for.
	slow   bool
	viaSSH bool
}

func onBothTransports(limits []limit) (both []limit) {
	for _, l := range limits {
		both = append(both, l)
		l.name, l.viaSSH = l.name+" over SSH", true
		both = append(both, l)
	}
	return both
}

// namesAFix matches git's output, a problem's JSON and a page of the cockpit.
var namesAFix = regexp.MustCompile(`(\n|\\n|; )fix: \S|"fix":"\S|>Fix: \S`)

func TestLimits_eachHoldsUnderAMemoryCap(t *testing.T) {
	server := startCapped(t, strings.Fields(fmt.Sprintln("--max-push-size", pushSize, "--max-inflated-size", inflatedSize,
		"--max-blob-size", blobSize, "--max-lfs-size", lfsSize, "--max-commit-body", commitBody, "--max-objects", objects,
		"--token-rate 1 --token-burst", burst, "--allow-egress 127.0.0.1/32"))...)
	for _, l := range slices.Concat(onBothTransports(packLimits), treeLimits, shelfLimits, apiLimits, countLimits, otherLimits) {
		t.Run(l.name, func(t *testing.T) {
			if l.slow {
				testbed.Slow(t)
			}
			c := server.fresh(t, l.kind)
			c.viaSSH = l.viaSSH
			before := len(c.pushes())
			refused := l.try(c, l.most+1)
			if refused == nil || !strings.Contains(refused.Error(), l.says) || !namesAFix.MatchString(refused.Error()) {
				t.Fatalf("%d should be refused with %q and a fix, and got: %.3000v", l.most+1, l.says, refused)
			}
			equal(t, "the number of pushes", len(c.pushes()), before)
			if l.overOnly {
				return
			}
			c = c.fresh(t, l.kind)
			if err := l.try(c, l.most); err != nil {
				t.Errorf("%d should be accepted, and got: %.3000v", l.most, err)
			}
		})
	}
	for name, cut := range cuts {
		t.Run(name, func(t *testing.T) { cut(server.fresh(t, gitshelf.KindShelf)) })
	}
	server.stillServes()
	testbed.Eventually(t, "no temporary file is left", func() bool { return server.holdings().litter == 0 })
	t.Logf("the server's peak was %d MiB", server.PeakMemory()>>20)
}
