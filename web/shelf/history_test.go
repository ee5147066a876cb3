package shelf_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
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
	f.want(history, ".commits li:nth-child(-n+2) .title", "Settle|Late")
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

	f.want(f.get(f.URL.History(plain, "", "b")), ".commits .title", "Drop|Dropped|Last|Move|Side|Main|Start")
	c.wantGitsBlame(plain, "b")
}

func (c checkout) wantGitsBlame(project, file string) {
	c.f.t.Helper()
	var got, want []string
	for _, run := range c.f.get(c.f.URL.Blame(project, "", file)).Find(".blame").EachIter() {
		for range run.Find("code").Length() {
			got = append(got, path.Base(run.Find(".title").AttrOr("href", "")))
		}
	}
	for line := range strings.Lines(c.git("blame", "--root", "-ls", file)) {
		want = append(want, line[:40])
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		c.f.t.Errorf("blame of %s gives\n%s\nand git\n%s", file, got, want)
	}
}

// Each step moves the file and rewrites some of it, so that some steps are too unlike to be renames.
func TestHistory_followsRenamesAsGitDoes(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, plain, change("Start", "start", "start"))
	c, random := f.clone(plain, webtest.Admin), rand.New(rand.NewPCG(1, 1))
	newLine := func() string { return fmt.Sprintf("%x %s\n", random.Uint64(), strings.Repeat("x", random.IntN(40))) }
	var names []string
	for file := range 12 {
		var lines []string
		for step := range 3 {
			for len(lines) < 14 {
				lines = append(lines, newLine())
			}
			for _, at := range random.Perm(len(lines))[:random.IntN(10)] {
				lines[at] = newLine()
			}
			if step > 0 {
				f.check(os.Remove(filepath.Join(c.dir, fmt.Sprint(file, "-", step-1))))
			}
			name := fmt.Sprint(file, "-", step)
			c.save(name, name, strings.Join(lines, ""))
		}
		names = append(names, fmt.Sprint(file, "-2"))
	}
	c.git("push")
	lengths := map[int]bool{}
	for _, name := range names {
		log := strings.Fields(c.git("log", "--follow", "--format=%s", name))
		f.want(f.get(f.URL.History(plain, "", name)), ".commits .title", strings.Join(log, "|"))
		c.wantGitsBlame(plain, name)
		lengths[len(log)] = true
	}
	if !lengths[1] || !lengths[3] {
		t.Errorf("the steps are not on both sides of git's threshold: %v", lengths)
	}
}

// numbered is fourteen lines, with some words replaced, given as old and new in turn.
func numbered(replacements ...string) string {
	const words = "alpha bravo charlie delta echo foxtrot golf hotel india juliett kilo lima mike november "
	return strings.ReplaceAll(strings.NewReplacer(replacements...).Replace(words), " ", " is a word\n")
}

func TestHistory_followsARenameThatAnEditCrossed(t *testing.T) {
	for _, pulls := range []bool{false, true} {
		f := start(t)
		f.commit(webtest.Admin, shelf, change("Write", note, numbered()))
		mover, editor := f.clone(shelf, webtest.Admin), f.clone(shelf, webtest.Admin)
		const moved = "memory/moved.md"
		mover.git("mv", note, moved)
		mover.save("Move", moved, numbered("alpha", "first"))
		mover.git("push")
		editor.save("Edit", note, numbered("november", "last"))
		if pulls {
			editor.git("pull", "--no-rebase", "--no-edit")
			f.want(f.get(f.URL.History(shelf, "", moved)), ".commits .title", "Move|Write")
		}
		editor.git("push")
		if pulls {
			f.wantCount(f.get(f.URL.Commit(shelf, editor.git("rev-parse", "HEAD"))), ".diff", 0)
		}
		f.want(f.get(f.URL.History(shelf, "", moved)), ".commits .title", "Edit|Move|Write")
		f.want(f.get(f.URL.History(shelf, "", "")), ".commits li:nth-child(-n+3) .title", "Edit|Move|Write")
		editor.git("pull", "--ff-only")
		editor.wantGitsBlame(shelf, moved)
	}
}

func TestHistory_followsAMoveAndARewriteInOnePush(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, shelf, change("Write", note, numbered()))
	c := f.clone(shelf, webtest.Admin)
	c.git("mv", note, "memory/moved.md")
	c.git("commit", "-m", "Move")
	c.save("Rewrite", "memory/moved.md", "all new\n")
	c.git("push")
	f.want(f.get(f.URL.History(shelf, "", "memory/moved.md")), ".commits .title", "Rewrite|Move|Write")
}

func TestCommit_aMergeShowsWhatItsMakerDecided(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, plain, change("Write", "a", numbered(), "b", "base\n"))
	c := f.clone(plain, webtest.Admin)
	f.commit(webtest.Admin, plain, change("Theirs", "a", numbered("alpha", "first"), "b", "theirs\n", "c", "new\n"))
	c.save("Mine", "a", numbered("november", "last"))
	c.git("pull", "--no-rebase", "--no-commit")
	c.git("checkout", "HEAD", "b")
	c.save("Merge", "a", numbered("alpha", "first", "golf", "smuggled", "november", "last"))
	c.git("push")
	f.want(f.get(f.URL.Commit(plain, "main")), ".diff .title, .removed td, .added td", "a|golf is a word|smuggled is a word|b|theirs|base")
	f.want(f.get(f.URL.History(plain, "", "a")), ".commits .title", "Merge|Theirs|Mine|Write")
	f.want(f.get(f.URL.History(plain, "", "c")), ".commits .title", "Theirs")
}

func TestHistory_leavesOutAMergeThatKeptBothAdditions(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, shelf, change("Write", note, "base\n"))
	c := f.clone(shelf, webtest.Admin)
	f.check(os.WriteFile(filepath.Join(c.dir, ".git", "info", "attributes"), []byte("* merge=union\n"), 0o600))
	f.commit(webtest.Admin, shelf, change("Theirs", note, "base\ntheirs\n"))
	c.save("Mine", note, "base\nmine\n")
	c.git("pull", "--no-rebase", "--no-edit")
	c.git("push")
	f.want(f.get(f.URL.History(shelf, "", note)), ".commits .title", "Mine|Theirs|Write")
}

func TestDocument_aLineLeadsToItsPage(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, plain, change("Write", "short", strings.Repeat("a\n", 2500), "wide", strings.Repeat(strings.Repeat("a", 999)+"\n", 900)))
	for _, link := range []string{f.URL.Document(plain, "", "short"), f.URL.Document(plain, "", "wide"), f.URL.Blame(plain, "", "wide")} {
		for _, line := range []string{"1", "264", "900"} {
			f.wantCount(f.get(link+"?line="+line), "#L"+line, 1)
		}
	}
	for line, want := range map[string]string{"1000": "#L1000", "1001": "#L1001", "9999": "#L2500", "x": "#L1", "-5": "#L1"} {
		f.wantCount(f.get(f.URL.Document(plain, "", "short")+"?line="+line), want, 1)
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
