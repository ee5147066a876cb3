package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestPlain_followsGitsOrdinaryRules(t *testing.T) {
	p := start(t, gitshelf.KindPlain)
	a := p.agent("a")
	a.Git("checkout", "-b", "trunk")
	a.Shell("ln -s /anywhere link")
	a.Write("big.txt", strings.Repeat("x", 6<<20))
	a.Git("config", "author.email", "anyone@example.com")
	first := a.Save("src/main.go", "package main")
	a.Git("tag", "-a", "-m", "One", "v1")
	a.Git("notes", "add", "-m", "A note")
	a.Git("push", "origin", "trunk", "v1", "refs/notes/commits", "trunk:refs/changes/1")
	equal(t, "the number of events, one for each ref", len(p.pushes()), 4)

	b := p.agent("b")
	equal(t, "HEAD", b.Git("symbolic-ref", "HEAD")+" "+b.Git("rev-parse", "HEAD"), "refs/heads/trunk "+first)
	equal(t, "the files", b.Git("ls-files"), "big.txt\nlink\nsrc/main.go")
	equal(t, "the v2 listing", b.Git("ls-remote", "--symref"), b.Git("-c", "protocol.version=0", "ls-remote", "--symref"))
	contains(t, b.Git("ls-remote"), first+"\trefs/tags/v1^{}")

	second := b.Save("b.txt", "b")
	b.Git("push")
	event := p.lastPush()
	equal(t, "the event", event.Before+" "+event.After+" "+changes(event), first+" "+second+" added b.txt")
	a.Save("a.txt", "a")
	a.Refused("rejected", "push", "origin", "trunk")
	a.Git("push", "--force", "origin", "trunk")
	equal(t, "forced", p.lastPush().Forced, true)

	a.Git("push", "origin", "trunk:next")
	a.Refused("--default-branch", "push", "origin", ":trunk")
	must(p.API.UpdateProject(t.Context(), p.name, gitshelf.ProjectSettings{DefaultBranch: "next"}))(t)
	a.Git("push", "origin", ":trunk")
	equal(t, "a deletion's after", p.lastPush().After, zeros)
	equal(t, "HEAD", p.admin("-c", "protocol.version=0").Git("symbolic-ref", "HEAD"), "refs/heads/next")
}

func TestRefs_belongToTheDemandThatMadeThem(t *testing.T) {
	for _, kind := range []gitshelf.Kind{gitshelf.KindShelf, gitshelf.KindPlain} {
		t.Run(string(kind), func(t *testing.T) {
			p := start(t, kind)
			a := p.agent("a")
			a.Save("memory/a.md", "a")
			a.Git("push", "origin", "HEAD:refs/heads/main", "HEAD:refs/heads/work", "HEAD:refs/tags/v1")
			b := p.agent("b")
			b.Git("checkout", "work")
			b.Save("memory/b.md", "b")
			b.Git("push")
			b.Refused("another made", "push", "--force", "origin", "HEAD:refs/tags/v1")
			b.Refused("another made", "push", "--force", "origin", "HEAD~:work")
			b.Refused("another made", "push", "origin", ":work")
			b.Refused("another made", "push", "origin", ":refs/tags/v1")

			a.SetToken(p.token("a"))
			a.Git("push", "--force", "origin", "HEAD:work")
			a.Git("push", "origin", ":work")
			p.admin().Git("push", "origin", ":refs/tags/v1")
			equal(t, "the refs", len(must(p.API.ListRefs(t.Context(), p.name))(t)), 1)
		})
	}
}

func TestPush_atomicIsAllOrNothing(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	a.Save("outside.md", "x")
	a.Refused("atomic", "push", "--atomic", "origin", "main", "main:side")
	equal(t, "the number of pushes", len(p.pushes()), 0)
	a.Refused("fit nowhere", "push", "origin", "main", "main:side")
	equal(t, "the ref that moved", p.lastPush().Ref, "refs/heads/side")
	a.Refused("", "push", "origin", "--delete", "main")
	contains(t, a.Git("ls-remote"), "refs/heads/main")
}

func TestPush_fromAShallowCloneOfElsewhere(t *testing.T) {
	p := start(t, gitshelf.KindPlain)
	source := testbed.NewRepo(t)
	source.Git("init", "-q")
	source.Save("a", "1")
	source.Save("a", "2")
	a := p.Repo(p.token("a"))
	a.Git("clone", "--depth=1", "file://"+source.Dir, ".")
	a.Shell(testbed.FixCommands(a.Refused("shallow", "push", p.CloneURL(p.name), "main"))...)
	a.Git("push", p.CloneURL(p.name), "main")
	equal(t, "the number of commits", len(p.lastPush().Commits), 2)
}

func TestClone_shallowAndPartialInBothProtocols(t *testing.T) {
	p := start(t, gitshelf.KindPlain)
	a := p.agent("a")
	for i := range 3 {
		a.Save("file", fmt.Sprint("version ", i))
	}
	a.Git("push")
	for _, version := range []string{"protocol.version=0", "protocol.version=2"} {
		shallow := p.admin("-c", version, "--depth=1")
		equal(t, "the depth", shallow.Git("rev-list", "--count", "HEAD"), "1")
		shallow.Git("fetch", "--unshallow")
		equal(t, "the depth after unshallow", shallow.Git("rev-list", "--count", "HEAD"), "3")

		partial := p.admin("-c", version, "--filter=blob:none")
		equal(t, "the missing blobs", strings.Count(partial.Git("rev-list", "--objects", "--missing=print", "HEAD"), "?"), 2)
		equal(t, "a lazily fetched blob", partial.Git("show", "HEAD~2:file"), "version 0")
	}
}

func TestClone_byEverySpellingOfTheURL(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	r := p.Repo(p.token("a"))
	for _, path := range []string{"/acme/app", "/acme/app/", "/acme/app.git/", "/Acme/APP.git", "//acme/app.GIT"} {
		contains(t, r.Git("ls-remote", p.URL+path), "refs/heads/main")
	}
	bearer := testbed.NewRepo(t)
	bearer.Env = append(bearer.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Bearer "+p.token("a"))
	contains(t, bearer.Git("ls-remote", p.CloneURL(p.name)), "refs/heads/main")
}

// Many refs make git gzip its fetch request, and a pack over 1 MiB makes it
// probe and then send chunks.
func TestTransfer_largeRequests(t *testing.T) {
	p := start(t, gitshelf.KindPlain)
	a := p.agent("a")
	a.Save("noise.dat", noise(1, 3<<20))
	a.Shell(`for i in $(seq 60); do git tag t$i $(git commit-tree -p HEAD -m $i HEAD^{tree}); done`)
	a.Env = append(a.Env, "GIT_TRACE_CURL=1", "GIT_TRACE_CURL_NO_DATA=1")
	contains(t, a.Git("push", "--tags", "origin", "main"), "Transfer-Encoding: chunked")
	equal(t, "the number of events", len(p.pushes()), 61)

	b := p.Repo(p.token("b"))
	b.Env = append(b.Env, "GIT_TRACE_CURL=1", "GIT_TRACE_CURL_NO_DATA=1")
	contains(t, b.Git("clone", p.CloneURL(p.name), "."), "Content-Encoding: gzip")
	equal(t, "the file", b.Read("noise.dat") == a.Read("noise.dat"), true)
}
