package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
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
}

// Git sends a blob on as it is stored, so only the client would see such damage.
func TestCopy_healsOneBadByte(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, dir := p.agent("a"), copyOf(p)
	a.Save("memory/large.txt", noise(1, 1<<20))
	a.Git("push")
	onlyLarge := func(data []byte) []byte {
		if len(data) > 1<<19 {
			return scramble(data)
		}
		return data
	}
	damages := []func(){
		func() { rewrite(t, dir+"/objects/pack/*.pack", onlyLarge) },
		func() { rewrite(t, dir+"/objects/pack/*.idx", scramble) },
		func() { rewrite(t, dir+"/packed-refs", scramble) },
		func() { rewrite(t, dir+"/config", scramble) },
		func() { rewrite(t, dir+"/HEAD", empty) },
	}
	for i, damage := range damages {
		damage()
		must(pushFile(a, fmt.Sprintf("memory/%d.md", i)))(t) // so that no answer from before the damage is served
		// The first is made in process, and the second by git, which reads the small files too.
		for _, version := range []string{"2", "0"} {
			testbed.Eventually(t, "a clone succeeds", func() bool {
				_, err := p.Repo(testbed.AdminToken).Try("-c", "protocol.version="+version, "clone", "--quiet", p.CloneURL(p.name), ".")
				return err == nil
			})
		}
		checkJournal(p)
	}
	for _, damage := range damages {
		p.Restart() // so that no check is still to come
		must(p.API.ListRefs(t.Context(), p.name))(t)
		damage()
		findings := must(p.API.Verify(t.Context(), gitshelf.VerifyRequest{Project: p.name}, nil))(t).Findings
		if len(findings) != 1 || findings[0].Kind != gitshelf.DamageCopy {
			t.Fatalf("verify found %v", findings)
		}
		checkJournal(p)
		equal(t, "the findings afterwards", len(must(p.API.Verify(t.Context(), gitshelf.VerifyRequest{Project: p.name}, nil))(t).Findings), 0)
	}
	equal(t, "the items", len(p.attention()), 0)
}

func TestCopy_isRepackedAndCheckpointedWithoutLosingAnObject(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a, dir := p.admin(), copyOf(p)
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
