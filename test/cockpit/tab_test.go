package cockpit

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// patience is how long one step may take, on the slowest machine.
const patience = 2 * time.Minute

// tab is a browser's window with cookies of its own. Selectors are CSS.
type tab struct {
	*watcher
	t   testing.TB
	ctx context.Context
	url string
}

// visit opens a tab that is not signed in.
func (s *server) visit() *tab {
	s.t.Helper()
	w := newWatcher(s.URL)
	ctx, closeTab := chromedp.NewContext(browser(s.t), chromedp.WithNewBrowserContext())
	b := &tab{watcher: w, t: s.t, ctx: ctx, url: s.URL}
	s.t.Cleanup(func() {
		closeTab()
		for _, fault := range w.faults() {
			s.t.Error(fault)
		}
	})
	expect.NoError(s.t, w.watch(ctx))
	b.do(chromedp.EmulateViewport(wide.width, wide.height))
	return b
}

// signIn opens a tab and signs in with a token.
func (s *server) signIn(token string) *tab {
	s.t.Helper()
	b := s.visit()
	b.open("/-/sign-in")
	b.fill("[name=token]", token)
	b.follow("main form button")
	return b
}

func run[T any](b *tab, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, "drive the browser", chromedp.Steps(steps...))
}

// eval returns the value of a JavaScript expression.
func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	return run(b, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// open loads a path of the server, such as home+"/timeline", and wants a 200.
func (b *tab) open(path string) {
	b.t.Helper()
	b.arrive(http.StatusOK, chromedp.Navigate(b.url+path))
}

// follow clicks what loads another page, and wants a 200.
func (b *tab) follow(selector string) {
	b.t.Helper()
	b.followTo(http.StatusOK, selector)
}

// followTo is follow for another status.
func (b *tab) followTo(status int, selector string) {
	b.t.Helper()
	b.need(selector)
	b.arrive(status, chromedp.Click(chromedp.CSS(selector)))
}

// arrive takes a step that loads a page.
func (b *tab) arrive(status int, step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if got := b.load(step); got != status {
		b.t.Fatalf("%s: status %d, want %d: %s", b.path(), got, status, b.text("body"))
	}
	if b.count(".hostile") > 0 {
		b.t.Fatalf("hostile text became an element of %s", b.path())
	}
}

// load is arrive for any status.
func (b *tab) load(step chromedp.Action[chromedp.Void]) (status int) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return int(expect.Value(chromedp.RunResponse(ctx, step))(b.t).Status)
}

// click is for what stays on the page.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.need(selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// fill replaces a field's value.
func (b *tab) fill(selector, value string) {
	b.t.Helper()
	b.need(selector)
	eval[bool](b, `(field => (field.focus(), field.value = %s, field.dispatchEvent(new Event("input", {bubbles: true}))))(document.querySelector(%s))`,
		literal(value), literal(selector))
}

// press types keys, such as "j" or kb.Enter.
func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) need(selector string) {
	b.t.Helper()
	if b.count(selector) == 0 {
		b.t.Fatalf("%s has no %s: %s", b.path(), selector, b.text("body"))
	}
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, "document.querySelectorAll(%s).length", literal(selector))
}

// text is what the selected elements show, with each run of white space as one space.
func (b *tab) text(selector string) string {
	b.t.Helper()
	shown := eval[string](b, `[...document.querySelectorAll(%s)].map(e => e.innerText).join(" ")`, literal(selector))
	return strings.Join(strings.Fields(shown), " ")
}

// path is where the tab is, as open takes it.
func (b *tab) path() string {
	b.t.Helper()
	return strings.TrimPrefix(eval[string](b, "location.href"), b.url)
}

// wantText checks that the page's main part shows each of these now.
func (b *tab) wantText(texts ...string) {
	b.t.Helper()
	shown := b.text("main")
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Fatalf("%s lacks %q: %s", b.path(), text, shown)
		}
	}
}

// waitText waits for a script to show a text.
func (b *tab) waitText(text string) {
	b.t.Helper()
	testbed.Eventually(b.t, "the page shows "+text, func() bool { return strings.Contains(b.text("main"), text) })
}

// literal is text as a JavaScript string.
func literal(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
