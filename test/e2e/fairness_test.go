package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (p project) readToken(demand string) string {
	return p.Mint(p.name, gitshelf.TokenRequest{Demand: demand, Access: gitshelf.AccessRead}).Token
}

func (p project) awaitProcesses(running, waiting int) {
	p.t.Helper()
	testbed.Eventually(p.t, fmt.Sprintf("%d git processes run and %d wait", running, waiting), func() bool {
		response, err := http.Get(p.URL + "/metrics")
		must(0, err)(p.t)
		defer func() { _ = response.Body.Close() }()
		metrics := string(must(io.ReadAll(response.Body))(p.t))
		return strings.Contains(metrics, fmt.Sprintf("\ngitshelf_git_processes_running %d\n", running)) &&
			strings.Contains(metrics, fmt.Sprintf("\ngitshelf_git_processes_waiting %d\n", waiting))
	})
}

// behind returns a clone of another token's that has one commit to pull.
func (p project) behind() (reader *testbed.Repo, tip string) {
	writer := p.admin()
	writer.Save("file", "old")
	writer.Git("push")
	reader = p.Clone(p.name, p.readToken("modest"))
	tip = writer.Save("file", "new")
	writer.Git("push")
	return reader, tip
}

// slowLink passes on the start of each long answer, and the rest after resume.
func slowLink(t *testing.T, server string) (address string, stalled *atomic.Int64, resume func()) {
	stalled, resumed := new(atomic.Int64), make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(server))(t))
	proxy.ModifyResponse = func(r *http.Response) error {
		start, err := io.ReadAll(io.LimitReader(r.Body, 256<<10))
		if len(start) == 256<<10 {
			stalled.Add(1)
			<-resumed
		}
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(strings.NewReader(string(start)), r.Body), r.Body}
		return err
	}
	link := httptest.NewServer(proxy)
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(func() { resume(); link.Close() })
	return link.URL, stalled, resume
}

func TestFairness_slowReadersHoldNoProcess(t *testing.T) {
	p := start(t, gitshelf.KindPlain, "--stall-timeout", "1h")
	reader, tip := create(t, p.Server, "acme/other", gitshelf.KindPlain).behind()
	writer, content := p.admin(), noise(1, 10<<20)
	writer.Save("noise", content)
	// So many branches make a clone's request too long for the pack cache.
	writer.Shell(`for n in $(seq 700); do
		printf 'commit refs/heads/b%s\ncommitter A <a@example.com> %s +0000\ndata 0\nfrom refs/heads/main\n\n' $n $n
	done | git fast-import --quiet`, "git push --quiet --all")

	const clones = 12
	link, stalled, resume := slowLink(t, p.URL)
	bearer := "Bearer " + p.readToken("slow")
	var slow sync.WaitGroup
	defer slow.Wait()
	defer resume()
	for range clones {
		r := testbed.NewRepo(t)
		r.Env = append(r.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: "+bearer)
		slow.Go(func() {
			if output, err := r.Try("clone", "--quiet", "--bare", link+"/"+p.name+".git", "."); err != nil {
				t.Errorf("a slow clone failed: %v: %s", err, output)
			}
		})
	}
	file := must(p.Client(p.readToken("slow")).ReadFile(t.Context(), p.name, "", "noise"))(t)
	defer func() { _ = file.Close() }()
	testbed.Eventually(t, "every clone is under way", func() bool { return stalled.Load() == clones })
	p.awaitProcesses(0, 0)

	reader.Git("pull")
	equal(t, "the pulled commit", reader.Git("rev-parse", "HEAD"), tip)
	equal(t, "whether the slow file is whole", string(must(io.ReadAll(file))(t)) == content, true)
}

// gate holds up each of a server's fetches while it is shut, and notes their order.
type gate struct {
	t   *testing.T
	dir string
}

func startGated(t *testing.T, flags ...string) (project, gate) {
	t.Parallel()
	g := gate{t, t.TempDir()}
	script := fmt.Sprintf(`#!/bin/sh
if [ "$REQUEST_METHOD" = POST ]; then
	echo "${GIT_PROTOCOL:-version=0}" >>%[1]s/order
	while [ -e %[1]s/shut ]; do sleep 0.1; done
fi
exec %[2]s "$@"
`, shell.Quote(g.dir), shell.Quote(testbed.Need(t, "git")))
	// By a shell, since a file that this process wrote may still be open in another test's fork.
	testbed.NewRepo(t).Shell("cd "+shell.Quote(g.dir), "printf %s "+shell.Quote(script)+" >git", "chmod +x git")
	server := testbed.Start(t, testbed.Options{Flags: flags, Env: []string{"PATH=" + g.dir + ":" + os.Getenv("PATH")}})
	t.Cleanup(g.open) // or a failure would wait for the server to drain
	return create(t, server, "acme/app", gitshelf.KindPlain), g
}

func (g gate) shut() {
	for _, name := range []string{"shut", "order"} {
		must(0, os.WriteFile(filepath.Join(g.dir, name), nil, 0o600))(g.t)
	}
}

func (g gate) open() { must(0, os.RemoveAll(filepath.Join(g.dir, "shut")))(g.t) }

// order has each fetch's protocol.
func (g gate) order() []string {
	return strings.Fields(string(must(os.ReadFile(filepath.Join(g.dir, "order")))(g.t)))
}

// numberedFetch is in protocol v0, and shares its answer only with the same number.
func numberedFetch(tip string, number int) string {
	return packet("want "+tip+"\n") + "0000" + packet(fmt.Sprintf("have %040x\n", number+1)) + packet("done\n")
}

func TestFairness_aPullPassesAnotherTokensFetches(t *testing.T) {
	// With two processes, only one fetch runs at a time.
	p, gate := startGated(t, "--max-git-processes", "2")
	reader, tip := p.behind()
	gate.shut()
	const flood = 300
	greedy := p.readToken("greedy")
	for n := range flood {
		p.beginFetch(greedy, numberedFetch(tip, n))
	}
	p.awaitProcesses(1, flood-1)
	pull := reader.Command("git", "-c", "protocol.version=2", "pull")
	must(0, pull.Start())(t)
	p.awaitProcesses(1, flood)

	gate.open()
	must(0, pull.Wait())(t)
	equal(t, "the pulled commit", reader.Git("rev-parse", "HEAD"), tip)
	equal(t, "the number of fetches before the pull", slices.Index(gate.order(), "version=2"), 2)
}

func TestFairness_sharesFollowTheCaller(t *testing.T) {
	const share, flood = 6, 10
	p, gate := startGated(t, "--max-git-processes", "16")
	_, tip := p.behind()
	gate.shut()
	greedy := p.readToken("greedy")
	for n := range flood {
		p.beginFetch(greedy, numberedFetch(tip, n))
		p.awaitProcesses(min(n+1, share), max(n+1-share, 0))
	}

	// Another token that wants the last of those answers need not wait for the rest.
	p.beginFetch(p.readToken("modest"), numberedFetch(tip, flood-1))
	p.awaitProcesses(share+1, flood-share-1)

	// The greedy one gets no more by browsing, and the other still can.
	diff := func(token string) error {
		_, err := p.Client(token).Diff(t.Context(), p.name, gitshelf.DiffQuery{To: tip})
		return err
	}
	browsed, modest := make(chan error, 1), p.readToken("modest")
	go func() { browsed <- diff(greedy) }()
	p.awaitProcesses(share+1, flood-share)
	must(0, diff(modest))(t)
	gate.open()
	must(0, <-browsed)(t)
}
