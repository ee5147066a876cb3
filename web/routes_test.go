package web_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
	"github.com/gitshelf/gitshelf/web"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

var wildcard = regexp.MustCompile(`\{.*?\}`)

// soundFields get a form past its own checks, to the decision on access.
var soundFields = []string{"ttl", "0s", "from", "1", "org", "acme", "name", "new", "message", "Edit", "content", "# A", "path", "rules/README.md"}

// eachRoute visits every route that the cockpit has, and wants nothing changed by it.
func eachRoute(t *testing.T, s *webtest.Server, visit func(route frame.Route, link string)) {
	t.Helper()
	state := func() [2]int {
		projects := must(s.ListProjects(t.Context()))(t)
		return [2]int{len(projects) + int(projects[0].Seq), len(must(s.API.ListAuditEvents(t.Context(), 0))(t))}
	}
	before := state()
	for _, route := range web.NewSite(frame.Config{}).Routes() {
		path := strings.NewReplacer("{org}", "acme", "{name}", "app", "{$}", "", "{path...}", "rules/README.md").Replace(route.Pattern)
		visit(route, paths.Root+wildcard.ReplaceAllString(path, "x"))
	}
	wantEqual(t, "the numbers of events", state(), before)
}

func TestRoutes_withoutASession(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	v := withoutRedirects(s.Visitor())
	eachRoute(t, s, func(route frame.Route, link string) {
		request := v.Request(route.Method, link, soundFields...)
		request.Header.Set("Authorization", "Bearer "+webtest.Admin) // counts for nothing here
		page := v.Send(request)
		switch {
		case route.Public:
			wantEqual(t, link+" is for signing in or out", strings.HasPrefix(route.Pattern, "/sign-"), true)
		case route.Method == http.MethodPost:
			page.Want(http.StatusUnauthorized).WantText("nothing was changed")
		default:
			wantEqual(t, link+" leads to the sign-in", strings.HasPrefix(page.Header.Get("Location"), s.URL.SignIn()), true)
		}
		policy := page.Header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", link, policy)
		}
	})
}

func TestRoutes_fromAnotherSite(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	v := withoutRedirects(s.SignIn(webtest.Admin))
	eachRoute(t, s, func(route frame.Route, link string) {
		if route.Method == http.MethodGet {
			// Another site may link here, so a GET must change nothing. A stream is not awaited.
			glance(t, v, link)
			return
		}
		for _, from := range [][2]string{{"cross-site", s.Web.URL}, {"same-site", ""}, {"", "https://other.example"}, {"", "null"}, {"", ""}} {
			request := v.Request(route.Method, link, soundFields...)
			request.Header.Set("Sec-Fetch-Site", from[0])
			request.Header.Set("Origin", from[1])
			v.Send(request).Want(http.StatusForbidden).WantText("not sent from this site")
		}
	})
	v.Get(s.URL.Projects()).Want(http.StatusOK)
}

func TestRoutes_asAStranger(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	v := s.SignIn(s.Person("Eve", "other", gitshelf.AccessAdmin))
	eachRoute(t, s, func(route frame.Route, link string) {
		switch {
		case strings.Contains(route.Pattern, "{org}"):
			page := v.Send(v.Request(route.Method, link, soundFields...)).Want(http.StatusForbidden)
			absent := v.Send(v.Request(route.Method, strings.Replace(link, "acme", "none", 1), soundFields...))
			wantEqual(t, link+" says what it would of no project", page.Text("body"), absent.Text("body"))
		case route.Method == http.MethodGet && !route.Public:
			wantEqual(t, link+" names the project", strings.Contains(v.Get(link).Body, s.URL.Project(webtest.Project)), false)
		}
	})
	v.Post(s.URL.NewProject(), soundFields...).Want(http.StatusForbidden)
}

func TestRoutes_asAReader(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	v := s.SignIn(s.Person("Rae", "acme", gitshelf.AccessRead))
	eachRoute(t, s, func(route frame.Route, link string) {
		switch {
		case !strings.Contains(route.Pattern, "{org}"):
		case route.Method == http.MethodGet:
			glance(t, v, link)
		case strings.Contains(link, "/settings") || strings.HasPrefix(route.Pattern, "/o/"):
			v.Post(link, soundFields...).Want(http.StatusForbidden)
		default:
			v.Post(link, soundFields...)
		}
	})
	for _, link := range []string{s.URL.Settings(webtest.Project), s.URL.Settings(webtest.Project, "mirrors"), s.URL.Projects()} {
		page := v.Get(link).Want(http.StatusOK)
		wantEqual(t, "what "+link+" offers", page.Find("main form[method=post], a[href$=members], a[href$=webhooks], a[href$='/new']").Length(), 0)
	}
}

// glance asks for a page, and does not wait for its body.
func glance(t *testing.T, v *webtest.Visitor, link string) {
	t.Helper()
	response, err := v.Client.Do(v.Request(http.MethodGet, link))
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
}
