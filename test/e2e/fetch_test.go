package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// countingGit returns a server's options, and how often it has started git http-backend.
func countingGit(t *testing.T) (testbed.Options, func() int) {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	script := "#!/bin/sh\necho \"$1\" >>" + shell.Quote(log) + "\nexec " + shell.Quote(testbed.Need(t, "git")) + " \"$@\"\n"
	// By a shell, since a file that this process wrote may still be open in another test's fork.
	testbed.NewRepo(t).Shell("cd "+shell.Quote(dir), "printf %s "+shell.Quote(script)+" >git", "chmod +x git")
	return testbed.Options{Env: []string{"PATH=" + dir + ":" + os.Getenv("PATH")}}, func() int {
		return strings.Count(string(must(os.ReadFile(log))(t)), "http-backend")
	}
}

func TestFetch_repeatsStartNoGitAndAreNeverStale(t *testing.T) {
	t.Parallel()
	options, started := countingGit(t)
	p := create(t, testbed.Start(t, options), "acme/app", gitshelf.KindShelf)
	writer := p.agent("a")
	for _, version := range []string{"protocol.version=0", "protocol.version=2"} {
		first := p.agent("b", "--config", version, "--single-branch")
		before := started()
		p.agent("c", "--config", version, "--single-branch").Git("fsck", "--strict")
		first.Git("fetch")
		equal(t, "the git processes of a repeat", started(), before)

		// The clone wants the same commit as before, and the answer now has a tag.
		writer.Git("tag", "--annotate", "--message", "Tagged", version)
		writer.Git("push", "origin", version)
		contains(t, p.agent("d", "--config", version, "--single-branch").Git("tag"), version)
		equal(t, "the git processes after a push", started(), before+1)
	}
}

func TestFetch_listsRefsAsGitWould(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	r := p.agent("a", "--config", "protocol.version=0")
	r.Shell("git tag light", "git tag -am One one", "git -c advice.nestedTag=false tag -am Two two one", "git tag -am Tree tree 'HEAD^{tree}'",
		"git branch a/b", "git branch a-b", "git notes add -m Noted", "git push -q origin --tags a/b a-b refs/notes/commits")
	r.Save("memory/x.md", "Mine\n")
	other := p.agent("b")
	other.Save("memory/x.md", "Theirs\n")
	other.Git("push")
	r.Refused("refs/gitshelf/kept/", "push")
	equal(t, "the listing", r.Git("ls-remote", "--symref", "origin"),
		r.Git("ls-remote", "--symref", "--upload-pack", "git -c transfer.hideRefs=refs/gitshelf/ upload-pack", copyOf(p)))
}
