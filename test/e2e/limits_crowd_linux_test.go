package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testbed"
)

// Each of these is within every limit, and a few at once would pass the cap.
func TestLimits_theLargestRequestsAtOnceStayUnderTheCap(t *testing.T) {
	testbed.Slow(t)
	const crowd = 8
	server := startCapped(t)
	c, p := server.fresh(t, plain), new(rawPack)
	const files = (16 << 20) / 34
	commit := p.commit(p.folder(files, 6, p.blob("")), xs(15<<20))
	must(0, c.pushCommit(p, commit))(t)
	tinyValues := `{"paths": [` + strings.Repeat("1,", 500_000) + "1]}"
	form := "path=a.md&content=a&more=" + strings.Repeat("+", 15<<20)

	for name, each := range map[string]struct {
		try  func() error
		says string
	}{
		"a file in a huge folder": {func() error { return failed(c.get(c.api("/files/000001"))) }, "<nil>"},
		"a huge listing":          {func() error { return failed(c.get(c.api("/tree"))) }, "git ls-tree"},
		"a huge commit":           {func() error { return failed(c.get(c.api("/commits"))) }, "<nil>"},
		"a huge folder's page":    {func() error { return failed(c.get(c.cockpit("/tree"))) }, "<nil>"},
		"tiny JSON values":        {func() error { return c.submit(c.api("/tokens"), tinyValues) }, "JSON tokens"},
		"large forms":             {func() error { return server.submit(server.cockpit("/new"), form) }, "fit nowhere"},
	} {
		var all sync.WaitGroup
		for range crowd {
			all.Go(func() {
				// On a slow machine, some wait too long for their turn.
				if got := fmt.Sprint(each.try()); !strings.Contains(got, each.says) && !strings.Contains(got, "server is busy") {
					t.Errorf("%s: want %q, got %.2000s", name, each.says, got)
				}
			})
		}
		all.Wait()
		t.Logf("after %s, the server's peak was %d MiB", name, server.PeakMemory()>>20)
	}
	server.stillServes()
}
