package cockpit

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// read returns a file of the shelf's main.
func (s *server) read(path string) string {
	s.t.Helper()
	file := expect.Value(s.API.ReadFile(s.t.Context(), project, "", path))(s.t)
	defer func() { _ = file.Close() }()
	return string(expect.Value(io.ReadAll(file))(s.t))
}

func (b *tab) back() {
	b.t.Helper()
	b.arrive(http.StatusOK, chromedp.NavigateBack())
}

func (b *tab) value(selector string) string {
	b.t.Helper()
	return eval[string](b, "document.querySelector(%s).value", literal(selector))
}

// retype replaces the first occurrence of a text in the editor.
func (b *tab) retype(old, replacement string) {
	b.t.Helper()
	text := b.value("textarea")
	expect.Contains(b.t, text, old)
	b.fill("textarea", strings.Replace(text, old, replacement, 1))
}

func TestEditor_goesOnAfterSaveAndBack(t *testing.T) {
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("scripts=", scripts), func(t *testing.T) {
			s := start(t, gitserver.Config{})
			const path = "index/a.md"
			grace := s.person(people[1], project, gitshelf.AccessWrite)
			s.write(grace, "Start", path, "a\nb\nc\nd\ne\n")
			b := s.signIn(s.person(people[0], project, gitshelf.AccessWrite))
			if !scripts {
				b.disableScripts()
			}
			b.open(home + "/edit/" + path)
			b.retype("a\n", "a\ntpyo\n")
			b.follow("[value=save]")
			s.write(grace, "Meanwhile", path, "a\ntpyo\nb\nc\nd\nE\n")
			for _, step := range [][2]string{{"tpyo\n", "typo\n"}, {"typo\n", ""}} {
				b.back()
				b.retype(step[0], step[1])
				b.follow("[value=save]")
				b.wantText("Saved.")
				expect.Equal(t, "the file", s.read(path), "a\n"+step[1]+"b\nc\nd\nE\n")
			}
		})
	}
}

func TestEditor_anEarlierDraftDoesNotUndoASave(t *testing.T) {
	s := start(t, gitserver.Config{})
	const path = "index/a.md"
	ada := s.person(people[0], project, gitshelf.AccessWrite)
	s.write(ada, "Start", path, "a\nb\nc\nd\ne\n")
	b := s.signIn(ada)
	b.open(home + "/edit/" + path)
	b.retype("a\n", "A\n")
	b.follow("[value=preview]")
	b.retype("e\n", "e\nadded\n")
	b.follow("[value=save]")
	b.back()
	b.back()
	expect.Lacks(t, b.value("textarea"), "added")
	b.retype("c\n", "C\n")
	b.follow("[value=save]")
	expect.Equal(t, "the file", s.read(path), "A\nb\nC\nd\ne\nadded\n")
}

func TestEditor_keepsANewDocumentThroughEnterReloadAndBack(t *testing.T) {
	s := start(t, gitserver.Config{})
	b := s.signIn(s.person(people[0], project, gitshelf.AccessWrite))
	b.open(home + "/new?in=index")
	b.press("a.md")
	// One event, as from a keyboard. press would send the character even if the key was handled.
	expect.Value(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r"}))(t)
	b.press("tpyo")
	b.arrive(http.StatusOK, chromedp.Reload())
	expect.Equal(t, "the form after a reload", b.value("[name=path]")+" "+b.value("textarea"), "index/a.md tpyo")
	b.follow("[value=preview]")
	b.retype("tpyo", "a tpyo")
	b.arrive(http.StatusOK, chromedp.Reload())
	b.follow("[value=save]")
	expect.Equal(t, "the file", s.read("index/a.md"), "a tpyo")
	b.back()
	b.retype("tpyo", "typo")
	b.follow("[value=preview]")
	b.follow("[value=save]")
	expect.Equal(t, "the file", s.read("index/a.md"), "a typo")

	b.disableScripts()
	b.open(home + "/new?in=index")
	b.fill("[name=path]", "index/b.md")
	b.arrive(http.StatusBadRequest, chromedp.KeyEvent(kb.Enter))
	b.wantText("has no text")
}

func TestEditor_saysWhereAConflictIsAndWithWhom(t *testing.T) {
	s := start(t, gitserver.Config{})
	const path = "index/long.md"
	var long strings.Builder
	for n := range 600 {
		fmt.Fprintf(&long, "Line %d. %s\n", n+1, strings.Repeat("wrap ", n%2*60))
	}
	s.write(s.person(people[2], project, gitshelf.AccessWrite), "Start", path, long.String())
	b := s.signIn(s.person(people[0], project, gitshelf.AccessWrite))
	b.open(home + "/edit/" + path)
	s.write(s.person(people[1], project, gitshelf.AccessWrite), "Reword one line", path, strings.Replace(long.String(), "Line 301.", "Theirs.", 1))
	b.retype("Line 301.", "Mine.")
	b.followTo(http.StatusConflict, "[value=save]")
	b.shoot("editor-conflict-long")
	expect.Contains(t, b.text("#meanwhile"), people[1], "Reword one line", "line 301")
	expect.Lacks(t, b.text("#meanwhile"), people[2])
	expect.Equal(t, "the text at the caret", eval[string](b, `(t => t.value.substr(t.selectionStart, 7))(document.querySelector("textarea"))`), "<<<<<<<")
	if middle := eval[float64](b, `(t => (t.scrollTop + t.clientHeight / 3) / t.scrollHeight)(document.querySelector("textarea"))`); middle < 0.49 || middle > 0.51 {
		t.Errorf("the editor is scrolled to %.2f of the text, and the conflict is in its middle", middle)
	}
}
