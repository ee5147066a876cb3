package e2e

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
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

// git shows the refusal though it comes in the middle of the upload.
func TestLimits_pushSize(t *testing.T) {
	p := start(t, gitshelf.KindPlain, "--max-push-size", "200KiB")
	a := p.agent("a")
	a.Save("f", noise(1, 20<<20))
	a.Refused("--max-push-size", "push")
	nothingIsLeft(p)
}

func TestLimits_countWhatDeltasWouldBuild(t *testing.T) {
	p := start(t, gitshelf.KindPlain, "--max-inflated-size", "3MiB")
	a := p.agent("a")
	for i := range 8 {
		a.Save("f", noise(1, 1<<20)+fmt.Sprint(i))
	}
	a.Refused("inflates", "push")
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
