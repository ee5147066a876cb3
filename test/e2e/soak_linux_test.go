package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testbed"
)

// holdings is what a server has when it is idle.
type holdings struct{ goroutines, sockets, files, children, litter int }

func holdingsOf(p project, tmp string) (h holdings) {
	t := p.t
	http.DefaultClient.CloseIdleConnections()
	response, err := http.Get(p.URL + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	_, metric, _ := strings.Cut(string(must(io.ReadAll(response.Body))(t)), "\ngo_goroutines ")
	must(fmt.Sscan(metric, &h.goroutines))(t)
	for _, descriptor := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID())))(t) {
		switch target, _ := os.Readlink(descriptor); {
		case strings.Contains(target, "/answer-"): // the pack cache, whose own test bounds it
		case strings.HasPrefix(target, "/"):
			h.files++
		default:
			h.sockets++
		}
	}
	h.children = len(strings.Fields(children(t, p.PID())))
	for _, pattern := range []string{tmp + "/*", p.DataDir + "/repos/tmp/*", p.DataDir + "/repos/*/answer-*", p.DataDir + "/repos/*/objects/pack/tmp*"} {
		h.litter += len(must(filepath.Glob(pattern))(t))
	}
	return h
}

func TestSoak_leavesNoGrowth(t *testing.T) {
	testbed.Slow(t)
	const warmUp, rounds = 3, 40
	tmp := t.TempDir()
	p := create(t, testbed.Start(t, testbed.Options{Env: []string{"TMPDIR=" + tmp}}), "acme/app", gitshelf.KindShelf)
	writer, rival, stray := p.agent("writer"), p.agent("rival"), p.agent("stray")
	stray.Save("outside.md", "x")
	rival.Save("memory/contested.md", "theirs\n")
	var before holdings
	for round := range warmUp + rounds {
		if round == warmUp {
			before = holdingsOf(p, tmp)
		}
		tip := writer.Save("memory/contested.md", fmt.Sprintln("version", round))
		writer.Git("push")
		rival.Refused("conflict", "push")
		stray.Refused("outside.md", "push")
		stray.Git("fetch")
		must(p.API.Search(t.Context(), p.name, gitshelf.SearchQuery{Text: "version"}))(t)
		watching, hangUp := context.WithCancel(t.Context())
		for _, err := range p.API.WatchEvents(watching, p.name, 0) {
			must(0, err)(t)
			break
		}
		hangUp()
		fetch := uncachedFetch(tip)
		_ = p.begin("git-upload-pack", len(fetch), fetch).Close()
		_ = p.begin("git-receive-pack", 1<<20, command(zeros, tip, "refs/heads/x")+"PACK").Close()
	}
	// Each allowance is below what one leak in every round would take. Packs stay open until a repack.
	var after holdings
	defer func() { t.Logf("before: %+v, after: %+v", before, after) }()
	testbed.Eventually(t, "it holds no more than before", func() bool {
		time.Sleep(100 * time.Millisecond)
		after = holdingsOf(p, tmp)
		return after.goroutines <= before.goroutines+5 && after.sockets <= before.sockets+3 && after.files <= before.files+30 &&
			after.children == 0 && after.litter == 0
	})
}
