package activity_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func TestInbox_showsOnlyTheViewersProjects(t *testing.T) {
	f := start(t)
	f.admin.Get(f.URL.Inbox()).WantText("Nothing needs a person", "gitshelf-sandbox note")
	for _, name := range []string{project, "acme/web", "zeta/app"} {
		_, err := f.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: name})
		f.ok(err)
		_, err = f.API.RaiseAttention(t.Context(), name, "About "+name+" "+webtest.Hostile)
		f.ok(err)
	}
	ada := f.member("Ada", gitshelf.AccessWrite)
	for visitor, want := range map[*webtest.Visitor]int{
		f.admin: 3, ada: 1, f.SignIn(f.Person("Grace", "acme", gitshelf.AccessRead)): 2, f.SignIn(f.Person("Nobody", "", "")): 0,
	} {
		f.wantCount(visitor.Get(f.URL.Inbox()).Want(http.StatusOK), "#items li", want)
	}
	ada.Get(f.URL.Attention("zeta/app")).Want(http.StatusForbidden)
	ada.Get(f.URL.Inbox() + "?state=x").Want(http.StatusBadRequest)
	ada.Get(f.URL.Inbox() + "?after=%00").Want(http.StatusBadRequest)
	f.wantCount(f.admin.Get(f.URL.Attention(project)), "#items li", 1)

	note := ada.Get(ada.Get(f.URL.Inbox()).Find("#items .title").AttrOr("href", "")).Want(http.StatusOK).WantText("About acme/app " + webtest.Hostile)
	note.Submit("#resolve").WantText("The item is dismissed", "Nothing needs a person")
	ada.Get(f.URL.Inbox() + "?state=resolved").WantText("Note from the admin")
	ada.Get(note.Link).WantText("Dismissed", "by Ada")
}

func TestItem_showsCauseAndFix(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	s := webtest.Start(t, gitserver.Config{
		AllowEgress: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, RetryDelay: time.Millisecond, OutageGrace: time.Millisecond,
	})
	if _, err := s.API.AddWebhook(t.Context(), project, gitshelf.WebhookRequest{Name: "index", URL: receiver.URL}); err != nil {
		t.Fatal(err)
	}
	s.Write("index/a.md", "# A\n")
	admin, link := s.SignIn(webtest.Admin), ""
	testbed.Eventually(t, "the item opens", func() bool {
		link = admin.Get(s.URL.Inbox()).Find("#items .title").AttrOr("href", "")
		return link != ""
	})
	page := admin.Get(link).Want(http.StatusOK).WantText("Webhook index is failing", "Cause The webhook index has been failing", "Fix Mend the receiver")
	if command := page.Find("#fix [data-copy]").AttrOr("data-copy", ""); !strings.HasPrefix(command, "gitshelf webhook replay acme/app index") {
		t.Errorf("the command to copy is %q", command)
	}
	admin.Get(s.URL.Timeline(project)).WantText("The server asked a person to look at a problem with the webhook index")
}

// conflict returns the link of the item that it raises. Each list is as in edits.
func (f fixture) conflict(base, main, pushed []string) string {
	f.t.Helper()
	parted := f.commit(f.API, "Base", base...).After
	f.commit(f.API, "Main", main...)
	_, err := f.agent("fix", "Ada").Commit(f.t.Context(), project, gitshelf.CommitRequest{Message: "Pushed", Base: parted, Files: edits(pushed...)})
	if !errors.Is(err, gitshelf.ErrConflict) {
		f.t.Fatalf("want a conflict, got %v", err)
	}
	return f.admin.Get(f.URL.Attention(project)+"?state=pending").Find("#items .title").AttrOr("href", "")
}

func choice(path string) string { return "choice:" + url.QueryEscape(path) }
func text(path string) string   { return "text:" + url.QueryEscape(path) }

func TestConflict_resolvesEachFileItsOwnWay(t *testing.T) {
	f := start(t)
	const odd, crlf, binary, gone, dropped = "index/" + webtest.Hostile + "\n.md", "index/crlf.md", "index/a.bin", "index/gone.md", "index/dropped.md"
	link := f.conflict(
		[]string{odd, "base\n", crlf, "base\r\n", binary, "\x00base", gone, "base\n", dropped, "base\n"},
		[]string{odd, "</textarea>" + webtest.Hostile, crlf, "main\r\n", binary, "\x00main", gone, "main\n", dropped, "main\n"},
		[]string{odd, "pushed\n", crlf, "pushed\r\n", binary, "\x00pushed", gone, "", dropped, "pushed\n", "index/other.md", "other\n"})
	reader := f.member("Grace", gitshelf.AccessRead)
	reader.Get(link).Want(http.StatusOK).WantText("Resolving needs write access")
	reader.Post(link, "dismiss", "1").Want(http.StatusForbidden)

	page := f.admin.Get(link).Want(http.StatusOK).WantText("A binary file of 7 B", "No such file on this side", "index/other.md added", "may still mend")
	page = page.Submit("#resolve", choice(odd), "edit", text(odd), "\r\nboth\r\n", choice(crlf), "edit", text(crlf), "both\r\n", choice(binary), "kept").
		Want(http.StatusBadRequest).WantText("Nothing decides")
	page.Submit("#resolve", choice(gone), "kept", choice(dropped), "delete").Want(http.StatusOK).WantText("The conflict is resolved")
	f.wantFiles(odd, "\nboth\n", crlf, "both\r\n", binary, "\x00pushed", gone, "", dropped, "", "index/other.md", "other\n")
	f.admin.Get(link).Want(http.StatusOK).WantText(binary+" Took what was pushed", crlf+" Edited the file", dropped+" Deleted the file",
		gone+" Took what was pushed: no file", "What landed")
}

func TestConflict_saysWhatWasChosenAlsoAfterAPurge(t *testing.T) {
	f := start(t)
	const rule = "rules/a.md"
	f.Write("memory/leak.md", "oops")
	link := f.conflict([]string{file, "base\n", rule, "base\n"}, []string{file, "main\n", rule, "main\n"}, []string{file, "pushed\n", rule, "pushed\n"})
	f.admin.Get(link).Submit("#resolve", choice(file), "both", choice(rule), "kept").Want(http.StatusOK)
	before := f.admin.Get(link).WantText(file+" Kept both", rule+" Took what was pushed, as a proposal").Text("#chosen, #changes")
	_, err := f.API.Purge(t.Context(), project, gitshelf.PurgeRequest{Paths: []string{"memory/leak.md"}, Confirm: project})
	f.ok(err)
	if after := f.admin.Get(link).Want(http.StatusOK).Text("#chosen, #changes"); after != before {
		t.Errorf("after the purge it shows %q, and before %q", after, before)
	}
	f.admin.Get(f.URL.Demand(project, "fix")).Want(http.StatusOK).WantText("changed on main")
}

func TestConflict_allThatLandsCanBeReached(t *testing.T) {
	f := start(t)
	pushed := []string{file, "pushed\n"}
	for n := range 52 {
		pushed = append(pushed, fmt.Sprintf("index/n%02d.md", n), fmt.Sprintln("text", n))
	}
	link := f.conflict([]string{file, "base\n"}, []string{file, "main\n"}, pushed)
	page := f.admin.Get(link).WantText("text 49", "See 2 more files")
	f.wantCount(f.admin.Get(page.Find(".rest a").AttrOr("href", "")).WantText("text 50", "text 51"), ".diff", 2)
	f.admin.Post(link, "dismiss", "1")
	f.wantCount(f.admin.Get(link).WantText("The push was dropped", file+" Kept what main had"), ".diff", 0)
}

const file = "index/a.md"

func TestConflict_anEditKeepsTheOtherLinesEndings(t *testing.T) {
	f := start(t)
	const head, tail = "\ufeffone\r\ntwo\nthree\r\nfour\n", "five\nsix\r\nseven\n"
	link := f.conflict([]string{file, head + "base\n" + tail}, []string{file, head + "main\n" + tail}, []string{file, head + "pushed\n" + tail})
	f.admin.Get(link).Submit("#resolve", choice(file), "edit", text(file), "one\r\ntwo\r\nthree\r\nfour\r\nboth\r\nfive\r\nsix\r\nseven\r\n").
		Want(http.StatusOK).WantText("The conflict is resolved")
	f.wantFiles(file, head+"both\n"+tail)
}

func TestConflict_offersBothSidesOfTextOnly(t *testing.T) {
	f := start(t)
	const binary = "index/a.bin"
	side := func(name string) []string { return []string{file, name + "\n", binary, "\x00" + name} }
	page := f.admin.Get(f.conflict(side("base"), side("main"), side("pushed")))
	f.wantCount(page, "input[value=both]", 1)
	page.Submit("#resolve", choice(file), "both", choice(binary), "main").WantText("The conflict is resolved")
	f.wantFiles(file, "main\npushed\n", binary, "\x00main")
}

func TestConflict_namesWhatMainHasUndone(t *testing.T) {
	f := start(t)
	const other = "index/other.md"
	link := f.simpleConflict().Link
	f.Write(other, "other\n")
	f.commit(f.API, "Undo", other, "")
	page := f.admin.Get(link).WantText("has undone it since")
	f.wantCount(page, ".undone", 1)
	page.Submit("#resolve", choice(file), "kept", choice(other), "main").WantText("The conflict is resolved")
	f.wantFiles(file, "pushed\n", other, "")
}

func TestConflict_creditsItsWriterOnceResolved(t *testing.T) {
	f := start(t)
	const lesson = "memory/a.md"
	link := f.conflict([]string{lesson, "base\n"}, []string{lesson, "main\n"}, []string{lesson, "pushed\n"})
	f.member("Grace", gitshelf.AccessWrite).Get(link).Submit("#resolve", choice(lesson), "both").WantText("The conflict is resolved")

	timeline := f.admin.Get(f.URL.Timeline(project))
	timeline.WantText("Ada recorded a lesson whose conflict Grace resolved", "Grace settled a conflict on main")
	f.wantCount(timeline, ".told .badge", 0)
	for _, page := range []string{f.URL.Lessons(project), f.URL.Demand(project, "fix")} {
		writer, resolver, _ := strings.Cut(f.admin.Get(page).Text(".lesson:first-child .meta.touched"), "resolved by")
		if !strings.Contains(writer, "Ada") || !strings.Contains(writer, "fix") || !strings.Contains(resolver, "Grace") {
			t.Errorf("%s has the writer %q and the resolver %q", page, writer, resolver)
		}
	}
	if blame := f.admin.Get(f.URL.Blame(project, "", lesson)).Find(".blamed").Text(); !strings.Contains(blame, "Ada") || strings.Contains(blame, "Grace") {
		t.Errorf("the blame is %q", blame)
	}
}

func TestConflict_blamesItsWriterAcrossARename(t *testing.T) {
	f := start(t)
	const renamed, rest = "index/b.md", "one more rule\nand another one\nand yet a third\n"
	link := f.conflict([]string{file, "base\n" + rest}, []string{file, "", renamed, "main\n" + rest}, []string{file, "pushed\n" + rest})
	f.member("Grace", gitshelf.AccessWrite).Get(link).Submit("#resolve", choice(renamed), "both").WantText("The conflict is resolved")
	if blame := f.admin.Get(f.URL.Blame(project, "", renamed)).Find(".blamed").Text(); !strings.Contains(blame, "Ada") || strings.Contains(blame, "Grace") {
		t.Errorf("the blame is %q", blame)
	}
}

func (f fixture) simpleConflict() *webtest.Page {
	return f.admin.Get(f.conflict([]string{file, "base\n"}, []string{file, "main\n"}, []string{file, "pushed\n", "index/other.md", "other\n"}))
}

func TestConflict_aMovedTipLosesNothing(t *testing.T) {
	f := start(t)
	page := f.simpleConflict()
	f.Write(file, "newer\n")
	// A refusal for another reason must not pass the newer version off as seen.
	page = page.Submit("#resolve", choice(file), "edit").Want(http.StatusBadRequest).WantText("still has conflict markers")
	page = page.Submit("#resolve", text(file), "my work\n").Want(http.StatusConflict).WantText("in the meantime", "newer")
	f.wantFiles(file, "newer\n")

	f.Write("index/elsewhere.md", "elsewhere\n")
	page.Submit("#resolve").Want(http.StatusOK)
	f.wantFiles(file, "my work\n", "index/elsewhere.md", "elsewhere\n")
}

func TestConflict_offersThePresentMergeOnceMainHasMoved(t *testing.T) {
	f := start(t)
	page := f.simpleConflict()
	f.Write(file, "newer\n")
	if offered := page.Submit("#resolve", choice(file), "kept").Want(http.StatusConflict).Text("textarea"); !strings.Contains(offered, "newer") {
		t.Errorf("the text to edit is %q", offered)
	}
}

func TestConflict_keepsTheTextWhenAnotherWasFirst(t *testing.T) {
	f := start(t)
	page := f.simpleConflict()
	page.Submit("#resolve", "dismiss", "1").WantText("The item is dismissed")
	f.wantFiles(file, "main\n", "index/other.md", "")
	late := page.Submit("#resolve", choice(file), "edit", text(file), "my work").Want(http.StatusConflict)
	if !strings.Contains(late.Text(".stray"), "my work") {
		t.Errorf("the text is lost: %s", late.Text("main"))
	}
}

func TestConflict_landsOnceNothingConflicts(t *testing.T) {
	f := start(t)
	link := f.simpleConflict().Link
	f.Write(file, "base\n")
	f.admin.Get(link).WantText("Nothing conflicts").Submit("#resolve").Want(http.StatusOK)
	f.wantFiles(file, "pushed\n")
}
