package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// holdings is what a server has when it is idle.
type holdings struct{ goroutines, sockets, files, children, litter int }

func (c capped) holdings() (h holdings) {
	t, p := c.t, c.project
	http.DefaultClient.CloseIdleConnections()
	_, metric, _ := strings.Cut(must(c.get("/metrics"))(t), "\ngo_goroutines ")
	must(fmt.Sscan(metric, &h.goroutines))(t)
	for _, descriptor := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID())))(t) {
		switch target, _ := os.Readlink(descriptor); {
		case strings.Contains(target, "/answer-"): // the pack cache, whose own test bounds it
		case strings.HasSuffix(target, " (deleted)") && !strings.Contains(target, "/objects/"):
			h.litter++
		case strings.HasPrefix(target, "/"):
			h.files++
		default:
			h.sockets++
		}
	}
	h.children = len(strings.Fields(children(t, p.PID())))
	for _, pattern := range []string{c.tmp + "/*", p.DataDir + "/blobs/+staging/*", p.DataDir + "/repos/tmp/*", p.DataDir + "/repos/*/answer-*", p.DataDir + "/repos/*/objects/pack/tmp*"} {
		h.litter += len(must(filepath.Glob(pattern))(t))
	}
	return h
}

// awaitHoldings waits until the server has no more than before and the allowance.
func (c capped) awaitHoldings(before, allowance holdings) {
	var after holdings
	defer func() { c.t.Logf("before: %+v, after: %+v", before, after) }()
	testbed.Eventually(c.t, "it holds no more than before", func() bool {
		time.Sleep(100 * time.Millisecond)
		after = c.holdings()
		return after.goroutines <= before.goroutines+allowance.goroutines && after.sockets <= before.sockets+allowance.sockets &&
			after.files <= before.files+allowance.files && after.children == 0 && after.litter == 0
	})
}

func TestSoak_leavesNoGrowth(t *testing.T) {
	testbed.Slow(t)
	const warmUp, rounds = 3, 40
	p := startCapped(t)
	writer, rival, stray := p.agent("writer"), p.agent("rival"), p.agent("stray")
	stray.Save("outside.md", "x")
	rival.Save("memory/contested.md", "theirs\n")
	var before holdings
	for round := range warmUp + rounds {
		if round == warmUp {
			before = p.holdings()
		}
		tip := writer.Save("memory/contested.md", fmt.Sprintln("version", round))
		writer.Git("push")
		rival.Refused("conflict", "push")
		stray.Refused("outside.md", "push")
		stray.Git("fetch")
		must(p.API.Search(t.Context(), p.name, gitshelf.SearchQuery{Text: "version"}))(t)
		stalling, patient := stagesOf(tip)
		for _, begin := range append(stalling, patient...) {
			_ = begin(p).Close()
		}
	}
	// Each allowance is below what one leak in every round would take. Packs stay open until a repack.
	p.awaitHoldings(before, holdings{goroutines: 5, sockets: 3, files: 30})
}
