package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testbed"
)

func rewrite(t *testing.T, pattern string, change func([]byte) []byte) {
	t.Helper()
	paths := must(filepath.Glob(pattern))(t)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		data := change(must(os.ReadFile(path))(t))
		if err := os.Chmod(path, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func empty([]byte) []byte { return nil }

func scramble(data []byte) []byte {
	data[len(data)/2] ^= 0xff
	return data
}

func TestCopy_isRebuiltAfterLostWrites(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, dir := p.agent("a"), copyOf(p)
	a.Write("memory/large.txt", noise(1, 1<<20))
	for i, damage := range []func(){
		func() { rewrite(t, dir+"/objects/pack/*.pack", empty) },
		func() { rewrite(t, dir+"/objects/pack/*.idx", empty) },
		func() { rewrite(t, dir+"/packed-refs", empty) },
		func() { rewrite(t, dir+"/HEAD", empty) },
		func() { rewrite(t, dir+"/gitshelf.json", empty) },
		func() {
			rewrite(t, dir+"/objects/pack/*.pack", scramble)
			rewrite(t, dir+"/../trust", func([]byte) []byte { return []byte("another boot") })
		},
	} {
		a.Save(fmt.Sprintf("memory/%d.md", i), "x")
		a.Git("push")
		p.Kill()
		damage()
		p.Restart()
		checkJournal(p)
	}
}

func TestCopy_mendsItselfWhileServing(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, dir := p.agent("a"), copyOf(p)
	a.Save("memory/large.txt", noise(1, 1<<20))
	a.Git("push")
	if err := os.RemoveAll(filepath.Dir(dir)); err != nil {
		t.Fatal(err)
	}
	a.Save("memory/after.md", "x")
	a.Git("push")
	checkJournal(p)

	rewrite(t, dir+"/objects/pack/*.pack", scramble)
	// Another request than the last, whose answer is cached.
	p.Repo(testbed.AdminToken).Refused("", "clone", "--progress", p.CloneURL(p.name), ".")
	checkJournal(p)
}

func TestCopy_isRepackedAndCheckpointedWithoutLosingAnObject(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, dir := p.agent("a"), copyOf(p)
	a.Git("checkout", "-b", "gone")
	unreachable := a.Save("memory/large.txt", noise(1, 1<<20))
	a.Git("push", "origin", "gone")
	a.Git("push", "origin", ":gone")

	// A checkpoint comes every 500 events, which cheap tags make up here.
	a.Git("checkout", "main")
	for round := range 4 {
		a.Shell(fmt.Sprintf(`seq 500 | sed 's|.*|create refs/tags/r%d-& HEAD|' | git update-ref --stdin`, round), "git push -q --tags")
		for n := range 16 {
			must(pushFile(a, fmt.Sprintf("memory/%d-%d.md", round, n)))(t)
		}
	}
	testbed.Eventually(t, "packs are merged and stored", func() bool {
		return len(must(filepath.Glob(dir+"/objects/pack/*.idx"))(t)) < 40 &&
			len(must(filepath.Glob(p.DataDir+"/blobs/projects/*/packs/*"))(t)) > 2
	})
	refs := a.Git("ls-remote")
	p.Stop()
	if err := os.RemoveAll(filepath.Dir(dir)); err != nil {
		t.Fatal(err)
	}
	p.Restart()

	equal(t, "whether the refs are the same", a.Git("ls-remote") == refs, true)
	fresh := checkJournal(p)
	fresh.Git("fetch", "origin", unreachable)
	equal(t, "whether the unreachable file is whole", fresh.Git("rev-parse", "FETCH_HEAD:memory/large.txt"), a.Git("rev-parse", "gone:memory/large.txt"))
	for _, level := range []string{"WARN", "ERROR"} {
		equal(t, "the log lines at "+level, strings.Count(p.Log(), "level="+level), 0)
	}
}
