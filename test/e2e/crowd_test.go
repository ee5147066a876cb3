package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// pushFile commits and pushes a file without failing the test, so that other
// goroutines can call it. It returns the commit, and git's output on a failure.
func pushFile(r *testbed.Repo, path string) (string, error) {
	output, err := r.Command("sh", "-ec", `echo "# $0" >"$0"; git add -A; git commit -qm "$0"; git push -q; git rev-parse HEAD`, path).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	words := strings.Fields(string(output))
	return words[len(words)-1], nil
}

// checkJournal holds a fresh clone, the events and the server's copy to each other.
func checkJournal(p project) *testbed.Repo {
	t, fresh := p.t, p.admin()
	t.Helper()
	var landings []string
	tip := zeros
	for i, event := range p.Events(p.name, "") {
		equal(t, "a sequence number", event.Seq, int64(i+1))
		if event.Ref == "refs/heads/main" {
			equal(t, "an event's before", event.Before, tip)
			tip, landings = event.After, append(landings, event.After)
		}
	}
	equal(t, "the push log", fresh.Git("rev-list", "--first-parent", "--reverse", "HEAD"), strings.Join(landings, "\n"))
	fresh.Git("fsck", "--strict")
	checkCopy(p, fresh)
	return fresh
}

// checkCopy runs fsck again when a repack took packs from under it.
func checkCopy(p project, shell *testbed.Repo) {
	p.t.Helper()
	gitDir := copyOf(p)
	packs := func() []string { return must(filepath.Glob(filepath.Join(gitDir, "objects", "pack", "*")))(p.t) }
	for {
		before := packs()
		output, err := shell.Try("--git-dir", gitDir, "fsck", "--strict")
		if err == nil {
			return
		}
		if slices.Equal(before, packs()) {
			p.t.Fatalf("fsck of the server's copy: %v\n%s", err, output)
		}
	}
}

func copyOf(p project) string {
	return filepath.Join(p.DataDir, "repos", must(p.API.Project(p.t.Context(), p.name))(p.t).UID+".git")
}

func TestShelf_sixteenClientsPushAtOnce(t *testing.T) {
	const clients, pushesEach = 16, 3
	p := start(t, gitshelf.KindShelf)
	var agents []*testbed.Repo
	for i := range clients {
		agents = append(agents, p.agent(fmt.Sprint("d", i)))
	}
	path := func(client, push int) string { return fmt.Sprintf("memory/d%d-%d.md", client, push) }
	var commits [clients][pushesEach]string
	var running sync.WaitGroup
	for i, agent := range agents {
		running.Go(func() {
			for n := range pushesEach {
				var err error
				if commits[i][n], err = pushFile(agent, path(i, n)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()

	fresh, events := checkJournal(p), map[string]gitshelf.Event{}
	for _, event := range p.pushes() {
		events[event.Pushed] = event
	}
	equal(t, "the number of push events", len(p.pushes()), clients*pushesEach)
	for i := range clients {
		for n, commit := range commits[i] {
			equal(t, "an event", events[commit].Actor.Demand+" "+changes(events[commit]), fmt.Sprintf("d%d added %s", i, path(i, n)))
			equal(t, "a file", fresh.Read(path(i, n)), "# "+path(i, n)+"\n")
			contains(t, fresh.Read("MANIFEST.md"), "`"+path(i, n)+"`")
		}
	}
}

func TestCrash_losesNoAcknowledgedPush(t *testing.T) {
	const clients, kills = 4, 15
	p := start(t, gitshelf.KindShelf)
	var (
		mu           sync.Mutex
		acknowledged = map[string]string{}
		cutOff       atomic.Int64
		stop         atomic.Bool
		running      sync.WaitGroup
	)
	count := func() int { mu.Lock(); defer mu.Unlock(); return len(acknowledged) }
	defer running.Wait()
	defer stop.Store(true)
	for i := range clients {
		agent := p.agent(fmt.Sprint("d", i))
		running.Go(func() {
			for n := 0; !stop.Load() && n < 5000; n++ {
				path := fmt.Sprintf("memory/d%d-%d.md", i, n)
				commit, err := pushFile(agent, path)
				switch {
				case err == nil:
					mu.Lock()
					acknowledged[commit] = path
					mu.Unlock()
				case strings.Contains(err.Error(), "remote rejected"):
					t.Error(err)
				case strings.Contains(err.Error(), "onnect to"):
					time.Sleep(50 * time.Millisecond)
				default:
					cutOff.Add(1)
				}
			}
		})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for kill := 0; kill < kills || cutOff.Load() == 0 && kill < 10*kills; kill++ {
		target := count() + 6
		testbed.Eventually(t, "more pushes land", func() bool { return count() >= target })
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		p.Kill()
		p.Restart()
	}
	stop.Store(true)
	running.Wait()
	t.Logf("%d pushes were acknowledged, and %d cut off", count(), cutOff.Load())
	if cutOff.Load() == 0 {
		t.Error("no kill came in the middle of a push")
	}

	check := func() string {
		fresh, pushed := checkJournal(p), map[string]int{}
		for _, event := range p.pushes() {
			pushed[event.Pushed]++
		}
		history := fresh.Git("rev-list", "HEAD")
		for commit, path := range acknowledged {
			equal(t, "the events of "+path, pushed[commit], 1)
			equal(t, "whether main has "+commit, strings.Contains(history, commit), true)
			equal(t, path, fresh.Read(path), "# "+path+"\n")
		}
		return history
	}
	before := check()
	p.Kill()
	if err := os.RemoveAll(filepath.Join(p.DataDir, "repos")); err != nil {
		t.Fatal(err)
	}
	p.Restart()
	equal(t, "whether history is the same without repos/", check() == before, true)
}
