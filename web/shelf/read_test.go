package shelf_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func TestHome_shelf(t *testing.T) {
	f := start(t)
	f.get(f.URL.Project(shelf)).WantText("No documents yet", "gitshelf clone acme/app")
	request := change("Write", "rules/a.md", "---\ntitle: Reviews\n---\nTwo *people* read it.\n", "index/api/b.md", "# B")
	for n := range 120 {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: fmt.Sprintf("memory/%03d.md", n), Content: []byte("# Lesson")})
	}
	f.commit(webtest.Admin, shelf, request)
	home := f.get(f.URL.Project(shelf))
	f.want(home, ".section h2", "rules/|index/|memory/|demand/")
	f.want(home, "[aria-label=rules] .item > *", "Reviews|Two people read it.")
	f.get(f.URL.Document(shelf, "", "MANIFEST.md")).WantText("Generated", "Reviews Two people read it.")
	f.want(f.follow(home, "[aria-label=index] li a"), ".items .title", "B")

	folder := f.follow(home.WantText("114 more"), "[aria-label=memory] h2 a")
	f.wantCount(folder, ".items li", 100)
	f.wantCount(f.follow(folder, "[rel=next]"), ".items li", 21)
	f.ada.Get(f.URL.Document(shelf, "", "rules/none.md")).Want(http.StatusNotFound).WantText("nothing at", "Fix: ")
	f.ada.Get(f.URL.Tree(shelf, "none", "")).Want(http.StatusNotFound).WantText("No branch, tag or commit")
}

func TestHome_plainWithBranchesAndOldCommits(t *testing.T) {
	f := start(t)
	f.get(f.URL.Project(plain)).WantText("Nothing here yet", "git push ")
	first := f.commit(webtest.Admin, plain, change("Start", "README.md", "# Old\n[code](src/a.go) [src](src)", "src/a.go", "package old\n"))
	f.commit(webtest.Admin, plain, change("Go on", "README.md", "# New", "src/a.go", "package new\n"))
	side := change("Branch off", "src/a.go", "package side\n")
	side.Branch = "fix/#1"
	f.commit(webtest.Admin, plain, side)

	home := f.get(f.URL.Project(plain))
	f.want(home, ".items .title, .markdown h1", "src|README.md|New")
	old := f.get(f.URL.Tree(plain, first.After, "")).WantText("how it was at commit")
	f.want(f.follow(old, ".markdown p a:last-child"), ".items .title", "a.go")
	code := f.follow(old, ".markdown p a")
	f.want(code, ".source code, .hl-kn", "package old|package")
	f.wantCount(code, "#edit, #delete", 0)
	branches := f.follow(code, ".ref")
	f.want(branches, ".commits .title", "main|fix/#1")
	f.want(f.follow(branches, ".commits li:last-child .title"), ".source code", "package side")
}

func TestDocument_kindsOfFile(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, shelf, change("Write",
		"index/a.md", "# Main\n![plan](a.png)", "index/a.png", "picture", "index/a.pdf", "paper", "index/a.dat", "\x00\x01", "index/empty.txt", "",
		"index/wide.txt", "\xff\xfeh\x00i\x00", "index/long.txt", strings.Repeat("line\n", 1200)+strings.Repeat("x", 30_000),
		"index/slow.md", strings.Repeat(">", 5000), "index/huge.md", strings.Repeat("a line of words\n", 40_000)))
	document := func(name string) *webtest.Page { return f.get(f.URL.Document(shelf, "", "index/"+name)) }

	page := document("a.md")
	f.wantCount(page, "#main, #user-content-main", 2)
	if image := f.get(page.Find(".markdown img").AttrOr("src", "")); image.Body != "picture" || image.Header.Get("Content-Type") != "image/png" {
		t.Errorf("the image is %q, as %s", image.Body, image.Header.Get("Content-Type"))
	}
	f.want(f.follow(page, ".buttons a:nth-child(2)"), "#L1 code", "# Main")
	f.wantCount(document("a.png").WantText("Git LFS"), ".picture img", 1)
	document("a.pdf").WantText("kept in Git LFS", "Download 5 B")
	document("a.dat").WantText("A binary file")
	document("empty.txt").WantText("This file is empty")
	f.want(document("wide.txt"), ".source code, #edit", "hi")
	f.wantCount(f.follow(document("long.txt"), "[rel=next]").WantText("Very long lines are cut"), "#L1000, #L1001, #L1201", 2)
	document("slow.md").WantText("would take too long to render", ">>>")
	document("huge.md").WantText("too long to render", "a line of words")
}

func TestRaw_cannotRun(t *testing.T) {
	f := start(t)
	for name, want := range map[string]string{
		"a.html": "text/plain; charset=utf-8 inline", "a.js": "text/plain; charset=utf-8 inline", "a.xml": "text/plain; charset=utf-8 inline",
		"a.SVG": "image/svg+xml attachment", "a\"\n.css": "text/plain; charset=utf-8 inline",
	} {
		f.commit(webtest.Admin, plain, change("Write", name, "<script>alert(1)</script>"))
		header := f.get(f.URL.Raw(plain, "", name)).Header
		if got := header.Get("Content-Type") + " " + header.Get("Content-Disposition"); !strings.HasPrefix(got, want) {
			t.Errorf("%q comes as %s", name, got)
		}
		if policy := header.Get("Content-Security-Policy"); !strings.HasSuffix(policy, "; sandbox") || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%q comes with %v", name, header)
		}
	}
}

func TestPages_hostileNames(t *testing.T) {
	f := start(t)
	for _, name := range []string{webtest.Hostile, "a b?c#d%2F\\e", "new\nline", "日本語", "\xff"} {
		path, project := "memory/"+name+"/"+name+".md", shelf
		if name == "\xff" {
			project = plain // a shelf takes only names in UTF-8
		}
		_, err := f.Commit(t.Context(), project, change(webtest.Hostile+"\n\n"+webtest.Hostile, path, "---\ntitle: x"+webtest.Hostile+"\n---\nText"))
		f.check(err)
		page := f.follow(f.get(f.URL.Tree(project, "", "memory/"+name)), ".items a").WantText("Text")
		f.follow(page, "[data-key=b]").WantText("Text")
		f.follow(f.follow(f.follow(page, "[data-key=h]"), ".commits .title"), ".diff a").WantText("Text")
		f.follow(page, "#edit").Submit("#editor", "content", "Mended").Want(http.StatusOK).WantText("Saved", "Mended")
	}
	f.get(f.URL.Project(shelf))
}

func TestPages_needAccess(t *testing.T) {
	f := start(t)
	event := f.Write("rules/a.md", "# Private")
	stranger := f.SignIn(f.Person("Eve", plain, gitshelf.AccessAdmin))
	for _, page := range []string{"", "tree/rules", "doc/rules/a.md", "raw/rules/a.md", "blame/rules/a.md", "history", "commit/" + event.After, "compare", "branches"} {
		f.get(f.URL.Project(shelf, page))
		if answer := stranger.Get(f.URL.Project(shelf, page)); answer.Status < 400 || strings.Contains(answer.Body, "Private") {
			t.Errorf("%s: status %d", page, answer.Status)
		}
	}
	stranger.Get(f.URL.Commit(plain, event.After)).Want(http.StatusNotFound)

	reader := f.SignIn(f.Person("Rita", shelf, gitshelf.AccessRead))
	f.wantCount(reader.Get(f.URL.Document(shelf, "", "rules/a.md")).Want(http.StatusOK), "#edit, #delete", 0)
	reader.Get(f.URL.Edit(shelf, "rules/a.md")).Want(http.StatusForbidden)
	f.want(reader.Post(f.URL.Edit(shelf, "rules/a.md"), "base", event.After, "content", "mine").Want(http.StatusForbidden), "textarea", "mine")
	reader.Post(f.URL.Project(shelf, "delete/rules/a.md"), "base", event.After).Want(http.StatusForbidden)
	f.wantFile(shelf, "", "rules/a.md", "# Private")
}

func TestDocument_inAnotherEncoding(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, shelf, change("Write", "rules/a.md", "# To by\xb3 test\n"))
	f.want(f.get(f.URL.Project(shelf)), "[aria-label=rules] .item > *", "a.md|Text file, not UTF-8.")
	f.want(f.get(f.URL.Document(shelf, "", "rules/a.md")), ".empty h2", "This file is not UTF-8")
}
