package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// withoutRedirects is the same visitor, who now stops at a redirect.
func withoutRedirects(v *webtest.Visitor) *webtest.Visitor {
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v
}

func TestBefore_leadsABrowserToTheRightPage(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{PublicURL: "/git"})
	v := withoutRedirects(s.Visitor())
	for path, want := range map[string]string{
		"/git/": "/git/-/", "/git/-": "/git/-/", "/git/acme/app": "/git/-/p/acme/app", "/git/Acme/App.git/": "/git/-/p/acme/app",
		"/git/acme/app.git/info/refs": "", "/git/healthz": "", "/git/api/v1": "",
	} {
		wantEqual(t, path, v.Get(path).Header.Get("Location"), want)
	}
	program := v.Request(http.MethodGet, "/git/acme/app.git")
	program.Header.Set("Accept", "*/*")
	v.Send(program).Want(http.StatusNotFound)
}

// Under a prefix, a link that forgot it would get the proxy's 404.
func TestSite_everyLinkWorksUnderAPrefix(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{PublicURL: "/git"})
	v := s.SignIn(s.Person("Ada", "acme", gitshelf.AccessAdmin))
	seen := map[string]bool{}
	for queue := []string{s.URL.Projects()}; len(queue) > 0; queue = queue[1:] {
		page := v.Get(queue[0]).Want(http.StatusOK)
		for _, element := range page.Find("[href], [src], form[action]").EachIter() {
			link, _, _ := strings.Cut(element.AttrOr("href", element.AttrOr("src", element.AttrOr("action", ""))), "#")
			// Filters and revisions would multiply the pages.
			switch path, _, _ := strings.Cut(link, "?"); {
			case path == "" || seen[path]:
			case !strings.HasPrefix(link, "/git/-/"):
				t.Errorf("%s links to %s", page.Link, link)
			case !element.Is("form[method=post]"):
				seen[path], queue = true, append(queue, link)
			}
		}
	}
	if !seen[s.URL.Org("acme", "webhooks")] {
		t.Errorf("only reached %v", seen)
	}
}

func TestSite_assetsAreKeptAndPagesAreNot(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	page := s.Visitor().Get(s.URL.SignIn())
	wantEqual(t, "a page", page.Header.Get("Cache-Control"), "no-store")
	style := s.Visitor().Get(page.Find("[rel=stylesheet]").AttrOr("href", "")).Want(http.StatusOK)
	wantEqual(t, "a stylesheet", style.Header.Get("Cache-Control"), "public, max-age=31536000, immutable")
	stale := s.Visitor().Get(s.URL.At("assets", "base.000000000000.css")).Want(http.StatusNotFound)
	wantEqual(t, "another release's stylesheet", stale.Header.Get("Cache-Control"), "no-store")
}

func TestSite_badRequests(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	v := s.SignIn(webtest.Admin)
	for _, path := range []string{"/-/nothing", "/-//new", "/-/p/acme/../new", s.URL.Project("acme/" + webtest.Hostile)} {
		v.Get(path).Want(http.StatusNotFound).WantText("There is no", "Fix: ")
	}
	s.Visitor().Post(s.URL.SignIn(), "token", strings.Repeat("x", 65<<10)).Want(http.StatusRequestEntityTooLarge).WantText("over 64 KiB")
}
