package e2e

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testbed"
)

// nothingIsLeft checks that refused pushes left no file behind.
func nothingIsLeft(p project) {
	testbed.Eventually(p.t, "the scratch folder is empty", func() bool {
		return len(must(filepath.Glob(p.DataDir+"/repos/tmp/*"))(p.t)) == 0
	})
	err := filepath.WalkDir(p.DataDir+"/blobs", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path, "/packs/") {
			p.t.Errorf("%s was left", path)
		}
		return err
	})
	if err != nil {
		p.t.Error(err)
	}
}

func TestLimits_refuseJustOverAndAcceptJustUnder(t *testing.T) {
	files := func(a *testbed.Repo, n int) {
		for i := range n {
			a.Write(fmt.Sprint(i), fmt.Sprint(i))
		}
	}
	for _, c := range []struct {
		flag, value string
		under, over int
		fill        func(a *testbed.Repo, n int)
	}{
		{"--max-push-size", "200KiB", 190 << 10, 20 << 20, func(a *testbed.Repo, n int) { a.Write("f", noise(1, n)) }},
		{"--max-inflated-size", "1MiB", 1<<20 - 1000, 1 << 20, func(a *testbed.Repo, n int) { a.Write("f", strings.Repeat("0", n)) }},
		{"--max-objects", "12", 10, 11, files},
		{"--max-tree-entries", "10", 10, 11, files},
		{"--max-tree-depth", "5", 5, 6, func(a *testbed.Repo, n int) { a.Write(strings.Repeat("d/", n-1)+"f", "f") }},
	} {
		t.Run(c.flag, func(t *testing.T) {
			p := start(t, gitshelf.KindPlain, c.flag, c.value)
			over, under := p.agent("over"), p.agent("under")
			c.fill(over, c.over)
			over.Commit("Over")
			over.Refused(c.flag, "push")
			equal(t, "the number of pushes", len(p.pushes()), 0)
			nothingIsLeft(p)
			c.fill(under, c.under)
			under.Commit("Under")
			under.Git("push")
		})
	}
}

func TestLimits_countWhatDeltasWouldBuild(t *testing.T) {
	p := start(t, gitshelf.KindPlain, "--max-inflated-size", "3MiB")
	a := p.agent("a")
	for i := range 8 {
		a.Save("f", noise(1, 1<<20)+fmt.Sprint(i))
	}
	a.Refused("inflates", "push")
}

func TestLimits_refuseATreeThatNamesItselfManyTimes(t *testing.T) {
	p := start(t, gitshelf.KindPlain)
	a := p.agent("a")
	a.Shell(`id=$(echo x | git hash-object -w --stdin); entry="100644 blob"`,
		`for level in $(seq 12); do id=$(for n in $(seq 10); do printf "$entry $id\t$n\n"; done | git mktree); entry="40000 tree"; done`,
		`git update-ref refs/heads/huge $(git commit-tree -m Huge $id)`)
	a.Refused("--max-tree-entries", "push", "origin", "huge")
}

func TestLimits_refsPerPush(t *testing.T) {
	p := start(t, gitshelf.KindPlain, "--max-refs-per-push", "3")
	a := p.agent("a")
	a.Commit("One")
	a.Shell("for i in 1 2 3; do git tag t$i; done")
	a.Shell(testbed.FixCommands(a.Refused("more than 3 refs", "push", "--mirror"))...)
	equal(t, "the number of pushes", len(p.pushes()), 4)
}

func TestLimits_requestsPerToken(t *testing.T) {
	p := start(t, gitshelf.KindShelf, "--token-rate", "1", "--token-burst", "2")
	a := p.agent("a")
	testbed.Eventually(t, "the token is slowed down", func() bool {
		output, err := a.Try("fetch")
		if err != nil {
			contains(t, output, "remote: gitshelf: this token made more than 1 requests a second")
		}
		// Newer versions of git obey Retry-After instead of failing.
		return err != nil || strings.Contains(output, "rate limited, waiting 1 second")
	})
	p.agent("b")
	testbed.Eventually(t, "the token works again", func() bool {
		_, err := a.Try("fetch")
		return err == nil
	})
}

func TestShelf_aRefusedLargePushLeavesNoBlob(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	a.Save("outside.txt", noise(1, 1<<20))
	a.Refused("fit nowhere", "push")
	nothingIsLeft(p)
}

func TestLimits_holdForTheMergedTree(t *testing.T) {
	p := start(t, gitshelf.KindShelf, "--max-tree-entries", "100")
	a, b, c := p.agent("a"), p.agent("b"), p.agent("c")
	for i := range 60 {
		a.Write(fmt.Sprint("memory/a", i), "")
		b.Write(fmt.Sprint("memory/b", i), "")
	}
	a.Commit("Sixty")
	b.Commit("Sixty more")
	a.Git("push")
	b.Refused("--max-tree-entries", "push")
	c.Save("memory/c", "")
	c.Git("push")
}

func TestLimits_attributesThatCostTooMuchToMatch(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	a.Save("memory/.gitattributes", strings.Repeat("*a*b*c? -text\n", 3000))
	a.Refused("too many patterns", "push")
}
