package shelf_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

const note = "memory/note.md"

func TestHistory_showsTheCredentialNotTheCommit(t *testing.T) {
	f := start(t)
	_, err := f.API.UpdateProject(t.Context(), shelf, gitshelf.ProjectSettings{Authors: gitshelf.AuthorsFlag})
	f.check(err)
	f.commit(f.agent("Bo", "first"), shelf, change("Honest\n\nGitshelf-Demand: first", note, "one\ntwo\n"))
	c := f.clone(shelf, f.agent("Cy", "second"))
	c.save("Forged\n\nGitshelf-Demand: first\nGitshelf-Agent : boss", note, "one\n2\n")
	c.git("push")

	history := f.get(f.URL.History(shelf, "", note))
	f.want(history, ".commits .title, .commits bdi, .claim", "Forged|Cy|second|coder|Claims otherwise|Honest|Bo|first|coder")
	f.want(f.get(f.URL.Blame(shelf, "", note)), ".blamed bdi, .blamed .claim, .source code", "Bo|first|coder|one|Cy|second|coder|Claims otherwise|2")
	commit := f.follow(history, ".commits .title")
	f.want(commit, "#maker bdi, .removed td, .added td", "Cy|second|coder|two|2")
	f.want(commit, ".claim li", "It claims the author Mallory <mallory@example.com>|It claims the demand first|It claims the agent boss")
	landing := f.get(f.URL.Commit(shelf, "main"))
	f.want(landing, "#maker bdi, .claim, .diff .title", "Cy|second|coder|"+note)
}

func TestHistory_ofAFolderLeavesOutItsManifests(t *testing.T) {
	f := start(t)
	for _, folder := range []string{"a", "b"} {
		request := change("Fill " + folder)
		for n := range 70 {
			request.Files = append(request.Files, gitshelf.FileEdit{Path: fmt.Sprintf("index/%s/%d.md", folder, n), Content: []byte(strings.Repeat("word ", 40))})
		}
		f.commit(webtest.Admin, shelf, request)
	}
	f.want(f.get(f.URL.History(shelf, "", "index/a/MANIFEST.md")), ".commits .title", "Land a push")
	f.want(f.get(f.URL.History(shelf, "", "index/a")), ".commits .title", "Fill a")
}

func TestHistory_keptWorkStaysItsMakers(t *testing.T) {
	f := start(t)
	base := f.Write(note, "base\n")
	f.Write(note, "main\n")
	late := change("Late", note, "kept\n")
	late.Base = base.After
	if _, err := f.try(f.agent("Bo", "late"), shelf, late); !errors.Is(err, gitshelf.ErrConflict) {
		t.Fatal(err)
	}
	events, err := f.API.Events(t.Context(), shelf, gitshelf.EventQuery{Type: gitshelf.EventAttentionRaised})
	f.check(err)
	item := events.Events[0].Attention
	c := f.clone(shelf, webtest.Admin)
	c.git("fetch", "origin", item.Commit)
	c.git("merge", "-Xtheirs", "-m", "Settle", item.Commit)
	c.git("push")
	f.want(f.get(f.URL.Blame(shelf, "", note)), ".blamed .title, .blamed bdi, .claim", "Late|Bo|late|coder")
	// Bo never saw the version that was dropped, so whoever dropped it must show.
	history := f.get(f.URL.History(shelf, "", note))
	f.want(history, ".commits li:nth-child(-n+2) .title", "Land a push|Late")
}

func TestHistory_survivesAPurge(t *testing.T) {
	f := start(t)
	f.Write("memory/leak.md", "oops")
	before := f.commit(f.agent("Bo", "first"), shelf, change("Learn", note, "one\n"))
	editor := f.get(f.URL.Edit(shelf, note))
	_, err := f.API.Purge(t.Context(), shelf, gitshelf.PurgeRequest{Paths: []string{"memory/leak.md"}, Confirm: shelf})
	f.check(err)
	history := f.get(f.URL.History(shelf, "", note))
	f.want(history, ".commits .title, .commits bdi, .claim", "Learn|Bo|first|coder")
	if strings.Contains(history.Body, before.Pushed) {
		t.Error("the commit was not rewritten")
	}
	f.want(editor.Submit("#editor", "content", "typed\r\n").WantText("Fix: "), "#typed pre", "typed")
}

func TestHistory_agreesWithGitAcrossMergesAndRenames(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, plain, change("Start", "a", "1\n2\n3\n4\n5\n6\n"))
	c := f.clone(plain, webtest.Admin)
	c.git("checkout", "-b", "side")
	c.save("Side", "a", "1\n2\n3\n4\n5\nsix\nseven\n")
	c.git("checkout", "main")
	c.save("Main", "a", "zero\n1\n3\n4\n5\n6\n")
	c.git("merge", "-m", "Merge", "side")
	c.git("mv", "a", "b")
	c.git("commit", "-m", "Move")
	c.git("push")
	f.get(f.URL.Blame(plain, "", "b")) // so that the next starts from what is remembered
	c.save("Last", "b", "zero\n1\nthree\n4\n5\nsix\nseven\n")
	c.git("checkout", "-b", "dropped")
	c.save("Dropped", "b", "gone\n")
	c.git("checkout", "main")
	c.git("merge", "--no-ff", "-m", "Take", "dropped")
	c.git("checkout", "-b", "dropper", "main~1")
	c.git("merge", "-sours", "-m", "Drop", "main")
	c.git("checkout", "main")
	c.git("merge", "--no-ff", "-m", "Land the drop", "dropper")
	c.git("push")

	f.want(f.get(f.URL.History(plain, "", "b")), ".commits .title", "Land the drop|Dropped|Last|Move|Merge|Side|Main|Start")
	var got, want []string
	for _, run := range f.get(f.URL.Blame(plain, "", "b")).Find(".blame").EachIter() {
		for range run.Find("code").Length() {
			got = append(got, path.Base(run.Find(".title").AttrOr("href", "")))
		}
	}
	for line := range strings.Lines(c.git("blame", "--root", "-ls", "b")) {
		want = append(want, line[:40])
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("blame gives\n%s\nand git\n%s", got, want)
	}
}

func TestBlame_doesNotGuessPastAVersionTooLargeToRead(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, plain, change("Start", "a", "start"))
	c := f.clone(plain, webtest.Admin)
	c.save("Write", "a", "kept\n"+strings.Repeat("x", 8<<20))
	c.save("Trim", "a", "kept\n")
	c.git("push")
	f.wantCount(f.get(f.URL.Blame(plain, "", "a")).WantText("Not traced"), ".blamed .title", 0)
}

func TestHistory_pagesDoNotShift(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, plain, change("Start", "a", "start"))
	c := f.clone(plain, webtest.Admin)
	tip := "HEAD"
	for n := range 51 {
		tree := []string{"HEAD^{tree}", "4b825dc642cb6eb9a060e54bf8d69288fbee4904"}[(n+1)%2]
		tip = c.git("commit-tree", "-p", tip, "-m", fmt.Sprint("Step ", n), tree)
	}
	c.git("push", "origin", tip+":main")
	first := f.get(f.URL.History(plain, "", "a"))
	f.wantCount(first, ".commits li", 50)
	f.commit(webtest.Admin, plain, change("Later", "a", "later"))
	f.want(f.follow(first, "[rel=next]"), ".commits .title, [rel=next]", "Step 0|Start")
}

func TestCommit_bigDiffsArePagedAndCut(t *testing.T) {
	f := start(t)
	request := change("Much", "a-binary", "\x00", "a-huge", strings.Repeat("x\n", 600_000), "a-long", strings.Repeat("line\n", 450))
	for n := range 50 {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: fmt.Sprint("file", n), Content: []byte("text\n")})
	}
	first := f.commit(webtest.Admin, plain, request)
	page := f.get(f.URL.Commit(plain, first.After)).WantText("53 files changed", "A binary file", "Too large to compare", "The diff is cut")
	f.wantCount(page, ".diff", 50)
	f.wantCount(f.follow(page, "[rel=next]"), ".diff", 3)
	f.wantCount(f.follow(page, ".diff-note a"), "tr.added", 450)
	f.commit(webtest.Admin, plain, change("More", "file1", "other\n"))
	f.want(f.get(f.URL.With(f.URL.Project(plain, "compare"), "from", first.After)), ".diff td", "text|other")
}
