package shelf_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

// asBrowser is a textarea's value as a browser sends it.
func asBrowser(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func textOf(editor *webtest.Page) string { return editor.Find("textarea").Text() }

// retype saves the editor with one change to its text.
func retype(editor *webtest.Page, old, replacement string) *webtest.Page {
	return editor.Submit("#editor", "content", asBrowser(strings.Replace(textOf(editor), old, replacement, 1)))
}

func TestEdit_leavesOtherLinesAlone(t *testing.T) {
	f := start(t)
	for original, want := range map[string]string{
		"\n\nold\nend":                    "\n\nnew\nmore\nend",
		"\ufeffa\r\nold\r\nb\r\n":         "\ufeffa\r\nnew\r\nmore\r\nb\r\n",
		"a\r\nb\nold\nc\rd\n \t\n":        "a\r\nb\nnew\nmore\nc\rd\n \t\n",
		"old\n</textarea>&amp;\u202e\x1b": "new\nmore\n</textarea>&amp;\u202e\x1b",
	} {
		f.Write(note, original)
		retype(f.get(f.URL.Edit(shelf, note)), "", "").WantText("Nothing was changed")
		f.want(retype(f.get(f.URL.Edit(shelf, note)), "old", "new\nmore").WantText("Saved"), ".last-change bdi", "Ada")
		f.wantFile(shelf, "", note, want)
	}
}

func TestEdit_mergesFromItsBase(t *testing.T) {
	f := start(t)
	f.Write(note, "a\nb\nc\nd\ne\n")
	editor := f.get(f.URL.Edit(shelf, note))
	f.Write(note, "a\nb\nc\nd\nE\n")
	preview := editor.Submit("#editor", "content", asBrowser("# A\nb\nc\nd\ne\n"), "message", "Add a title", "do", "preview").Want(http.StatusOK)
	f.want(preview, "#preview h1, .removed td, .added td", "A|a|# A")
	f.wantFile(shelf, "", note, "a\nb\nc\nd\nE\n")
	preview.Submit("#editor").WantText("Saved")
	f.wantFile(shelf, "", note, "# A\nb\nc\nd\nE\n")
	f.get(f.URL.History(shelf, "", note)).WantText("Add a title")
}

func TestEdit_conflict(t *testing.T) {
	f := start(t)
	for _, project := range []string{shelf, plain} {
		f.commit(webtest.Admin, project, change("Start", note, "a\nb\nc\nd\ne\n"))
		editor := f.get(f.URL.Edit(project, note))
		f.commit(webtest.Admin, project, change("Meanwhile", note, "theirs\nb\nc\nd\nE\n"))
		editor = retype(editor, "a", "mine").Want(http.StatusConflict).WantText("Someone changed this file", "delete the three marks")
		f.want(editor, "#meanwhile a, #meanwhile button", "Meanwhile|line 1")
		f.want(editor, "#typed pre", "mine b c d e")
		editor = retype(editor, "", "").Want(http.StatusBadRequest).WantText("still has the marks")
		retype(editor, "<<<<<<< yours\nmine\n=======\ntheirs\n>>>>>>> theirs\n", "both\n").WantText("Saved")
		f.wantFile(project, "", note, "both\nb\nc\nd\nE\n")
	}
	if inbox := f.get(f.URL.Attention(shelf)); strings.Contains(inbox.Text("main"), note) {
		t.Errorf("the conflict is still listed: %s", inbox.Text("main"))
	}
}

func TestEdit_closesItsConflictWhateverTheWriterChose(t *testing.T) {
	f := start(t)
	f.Write(note, "a\n")
	editor := f.get(f.URL.Edit(shelf, note))
	f.Write(note, "theirs\n")
	editor = editor.Submit("#editor", "content", "mine\n").Want(http.StatusConflict)
	editor.Submit("#editor", "content", "theirs\nin other words\n").WantText("Saved")
	if inbox := f.get(f.URL.Attention(shelf) + "?state=resolved"); !strings.Contains(inbox.Text("main"), note) {
		t.Errorf("the conflict is not resolved: %s", inbox.Text("main"))
	}
}

func TestEdit_ofAFileDeletedMeanwhile(t *testing.T) {
	f := start(t)
	f.Write("memory/deep/a.md", "old\n")
	stale := f.get(f.URL.Document(shelf, "", "memory/deep/a.md"))
	f.Write("memory/deep/a.md", "newer\n")
	editor := f.get(f.URL.Edit(shelf, "memory/deep/a.md"))
	page := stale.Submit("#delete").Want(http.StatusConflict).WantText("delete it again", "newer")
	if page = page.Submit("#delete").WantText("Deleted"); page.Link != f.URL.Tree(shelf, "", "memory") {
		t.Errorf("a deletion leads to %s", page.Link)
	}
	retype(editor, "newer", "mine").Want(http.StatusConflict).WantText("save again to bring it back").Submit("#editor").WantText("Saved")
	f.wantFile(shelf, "", "memory/deep/a.md", "mine\n")
}

func TestEdit_refusalsKeepTheText(t *testing.T) {
	f := start(t)
	editor := f.follow(f.get(f.URL.Tree(shelf, "", "memory")), "[data-key=n]")
	const text = "\n# Typed\n"
	for path, want := range map[string]string{
		"memory/": "has no name", "memory/README.md": "exists already", "notes.md": "notes.md", "memory/../a.md": "no path",
		"memory/MANIFEST.md": "The server writes", "memory": "memory", "memory/readme.md": "readme.md",
	} {
		refused := editor.Submit("#editor", "path", path, "content", asBrowser(text)).WantText(want, "Fix: ")
		if refused.Status/100 != 4 || textOf(refused) != text || refused.Find("[name=path]").AttrOr("value", "") != path {
			t.Errorf("%s: status %d, with the text %q", path, refused.Status, textOf(refused))
		}
	}
	secret := secrettest.GitHubToken(1)
	editor = editor.Submit("#editor", "path", note, "content", asBrowser(text+secret)).Want(http.StatusUnprocessableEntity).WantText("Fix: ")
	retype(editor, secret, "").WantText("Saved", "Typed")
	f.ada.Get(f.URL.Edit(shelf, "MANIFEST.md")).Want(http.StatusUnprocessableEntity).WantText("title or first paragraph")
}

func TestEdit_firstFileAndBranches(t *testing.T) {
	f := start(t)
	f.follow(f.get(f.URL.Project(plain)), ".unborn a").Submit("#editor", "path", "a.txt", "content", "one").WantText("Saved")
	side := change("Branch off", "a.txt", "two")
	side.Branch = "side"
	event := f.commit(webtest.Admin, plain, side)
	retype(f.follow(f.get(f.URL.Document(plain, "side", "a.txt")), "#edit"), "two", "three").WantText("Saved", "three")
	f.wantFile(plain, "", "a.txt", "one")
	f.wantFile(plain, "side", "a.txt", "three")
	f.ada.Get(f.URL.With(f.URL.Edit(plain, "a.txt"), "ref", event.After)).Want(http.StatusBadRequest).WantText("only a branch")
}

func TestEdit_doesNotUndoAForcedPush(t *testing.T) {
	f := start(t)
	f.commit(webtest.Admin, plain, change("Start", "a", "old\n", "b", "b\n"))
	f.commit(webtest.Admin, plain, change("Oops", "oops", "oops"))
	editor, adder := f.get(f.URL.Edit(plain, "a")), f.get(f.URL.Project(plain, "new"))
	document := f.get(f.URL.Document(plain, "", "b"))
	f.clone(plain, webtest.Admin).git("push", "--force", "origin", "HEAD~1:main")

	retype(editor, "old", "new").Want(http.StatusConflict).Submit("#editor").WantText("Saved")
	adder.Submit("#editor", "path", "c", "content", "c").WantText("was rewritten").Submit("#editor").WantText("Saved")
	document.Submit("#delete").Want(http.StatusConflict).Submit("#delete").WantText("Deleted")
	f.wantFile(plain, "", "a", "new\n")
	f.ada.Get(f.URL.Raw(plain, "", "oops")).Want(http.StatusNotFound)
}

func TestEdit_savedAgainGoesOnFromItsOwnSave(t *testing.T) {
	f := start(t)
	for _, project := range []string{shelf, plain} {
		f.commit(webtest.Admin, project, change("Start", note, "a\nb\nc\nd\ne\nf\ng\n"))
		editor, otherTab := f.get(f.URL.Edit(project, note)), f.get(f.URL.Edit(project, note))
		f.commit(webtest.Admin, project, change("Meanwhile", note, "a\nb\nc\nd\ne\nf\nG\n"))
		for _, first := range []string{"a\ntpyo\n", "a\ntypo\n", "a\n", "A\n"} {
			retype(editor, "a\n", first).WantText("Saved")
			f.wantFile(project, "", note, first+"b\nc\nd\ne\nf\nG\n")
		}
		retype(otherTab, "d", "D").WantText("Saved")
		f.wantFile(project, "", note, "A\nb\nc\nD\ne\nf\nG\n")

		adder := f.get(f.URL.Project(project, "new"))
		adder.Submit("#editor", "path", "memory/new.md").Want(http.StatusBadRequest).WantText("has no text")
		for _, text := range []string{"tpyo\n", "typo\n"} {
			adder.Submit("#editor", "path", "memory/new.md", "content", text).WantText("Saved")
			f.wantFile(project, "", "memory/new.md", text)
		}
	}
}

func TestEdit_ofAnEmptyFileDeletedMeanwhile(t *testing.T) {
	f := start(t)
	f.Write(note, "")
	editor := f.get(f.URL.Edit(shelf, note))
	f.get(f.URL.Document(shelf, "", note)).Submit("#delete").WantText("Deleted")
	editor.Submit("#editor", "content", "mine").WantText("save again to bring it back").Submit("#editor").WantText("Saved")
}

func TestEdit_refusesTooMuchText(t *testing.T) {
	f := start(t)
	text := strings.Repeat("x", 1<<20+1)
	refused := f.get(f.URL.Project(plain, "new")).Submit("#editor", "path", "a", "content", text).Want(http.StatusRequestEntityTooLarge)
	if textOf(refused) != text {
		t.Error("the text is lost")
	}
}
