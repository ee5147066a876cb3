package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Each of these is within every limit, and a few at once would pass the cap.
func TestLimits_theLargestRequestsAtOnceStayUnderTheCap(t *testing.T) {
	testbed.Slow(t)
	const crowd = 8
	server := startCapped(t)
	// The cap also counts the unused stacks of a crowd's threads, so the peak is what is judged.
	server.setCap(2 * memoryCap)
	const mostResident = 300 << 20
	c, p := server.fresh(t, plain), new(rawPack)
	const files = (16 << 20) / 34
	commit := p.commit(p.folder(files, 6, p.blob("")), xs(15<<20))
	must(0, c.pushCommit(p, commit))(t)
	pushNew := func(root func(*rawPack) item, parents ...item) func() error {
		return func() error {
			p, branch := new(rawPack), fmt.Sprint("refs/heads/", serial.Add(1))
			tip := p.commit(root(p), branch, parents...)
			return c.pushRefs(tip.id, p.String(), []string{branch})
		}
	}
	hugeRoot := func(p *rawPack) item { return p.folder(files, 6, p.blob(fmt.Sprint(serial.Add(1)))) }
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
		"small pushes onto it":    {pushNew(smallRoot, commit), "<nil>"},
		"pushes of huge folders":  {pushNew(hugeRoot), "<nil>"},
		"pushes that replace it":  {pushNew(hugeRoot, commit), "<nil>"},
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
		if peak := server.PeakMemory(); peak > mostResident {
			t.Fatalf("after %s, the server's peak was %d MiB", name, peak>>20)
		}
	}
	server.stillServes()
}
