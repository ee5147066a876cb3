package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func wantSignedIn(t *testing.T, s *webtest.Server, v *webtest.Visitor, name string) {
	t.Helper()
	wantEqual(t, "who is signed in", v.Get(s.URL.Projects()).Want(http.StatusOK).Text(".viewer"), name)
}

func TestSignIn_byToken(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	token, wanted := s.Person("Ada", webtest.Project, gitshelf.AccessRead), s.URL.Settings(webtest.Project)+"?a=b"
	page := s.Visitor().Get(wanted).Submit("form", "token", token+"x").Want(http.StatusUnauthorized).WantText("does not know the token", "Fix: ")
	wantEqual(t, "the page has the token", strings.Contains(page.Body, token), false)
	page = page.Submit("form", "token", " ").Want(http.StatusBadRequest)

	demand := must(s.CreateToken(t.Context(), webtest.Project, gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessWrite}))(t)
	service := must(s.API.CreateServiceToken(t.Context(), "acme", client.SecretRequest{}))(t)
	for _, machine := range []string{demand.Token, service.Token} {
		page = page.Submit("form", "token", machine).Want(http.StatusForbidden).WantText("is for people")
	}
	wantEqual(t, "where it ends", page.Submit("form", "token", token).Want(http.StatusOK).Link, wanted)
	wantEqual(t, "the log has the token", strings.Contains(s.Log.String(), token), false)
}

func TestSignIn_goesOnOnlyWithinTheCockpit(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	v := withoutRedirects(s.Visitor())
	for _, next := range []string{"https://other.example/-/", "//other.example", "/api/v1/audit", "/-/../api", "/-/%2e%2e/api", `/-/..\api`, "/-/\n"} {
		wantEqual(t, next, v.Post(s.URL.With(s.URL.SignIn(), "next", next), "token", webtest.Admin).Header.Get("Location"), "/-/")
	}
}

func TestSignIn_byLink(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{PublicURL: "/git"})
	ada := must(client.New(client.Config{URL: s.Web.URL + "/git", Token: s.Person("Ada", "", "")}))(t)
	address, secret, _ := strings.Cut(must(ada.CreateCockpitLink(t.Context()))(t).URL, "#")
	use := func() *webtest.Page {
		return s.Visitor().Get(strings.TrimPrefix(address, s.Web.URL)).Submit("#link", "secret", secret)
	}
	wantEqual(t, "who is signed in", use().Want(http.StatusOK).Text(".viewer"), "Ada")
	use().Want(http.StatusUnauthorized).WantText("has been used", "gitshelf cockpit")
	wantEqual(t, "the log has the secret", strings.Contains(s.Log.String(), secret), false)
}

func TestSession_ends(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	for name, end := range map[string]func(v *webtest.Visitor, email string){
		"Out": func(v *webtest.Visitor, _ string) {
			// A copy of the cookie must stop working too.
			home := v.Request(http.MethodGet, s.URL.Projects()).URL
			copied := v.Client.Jar.Cookies(home)
			v.Get(s.URL.Projects()).Submit("header form[method=post]").WantText("You are signed out")
			v.Client.Jar.SetCookies(home, copied)
		},
		"Revoked": func(_ *webtest.Visitor, email string) {
			held := must(s.API.ListPersonalTokens(t.Context(), email, client.SecretFilter{}))(t)
			check(t, s.API.RevokePersonalToken(t.Context(), email, held[0].ID))
		},
		"Removed": func(_ *webtest.Visitor, email string) { check(t, s.API.RemovePerson(t.Context(), email)) },
	} {
		v := s.SignIn(s.Person(name, "acme", gitshelf.AccessRead))
		wantSignedIn(t, s, v, name)
		end(v, webtest.Email(name))
		v.Get(s.URL.Projects()).WantText("Your session has ended", "Sign in")
	}
}

func TestSession_survivesALateAnswerForTheOneBefore(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	v := withoutRedirects(s.SignIn(webtest.Admin))
	poll := v.Request(http.MethodGet, s.URL.Project(webtest.Project, "timeline", "live"))
	poll.Header.Set("Accept", "*/*")
	poll.AddCookie(v.Client.Jar.Cookies(poll.URL)[0])

	v.Post(s.URL.SignIn(), "token", s.Person("Ada", "", ""))
	v.Send(poll).Want(http.StatusSeeOther)
	wantSignedIn(t, s, v, "Ada")
}

func TestSession_lastsNoLongerThanItsToken(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	s.Person("Ada", "", "")
	brief := must(s.API.CreatePersonalToken(t.Context(), webtest.Email("Ada"), client.SecretRequest{TTL: time.Hour}))(t)
	page := withoutRedirects(s.Visitor()).Post(s.URL.SignIn(), "token", brief.Token)
	if cookie := must(http.ParseSetCookie(page.Header.Get("Set-Cookie")))(t); cookie.MaxAge > 3600 || cookie.MaxAge <= 0 {
		t.Errorf("the cookie lasts %d seconds", cookie.MaxAge)
	}
}

func TestSession_cookie(t *testing.T) {
	for _, test := range []struct {
		publicURL, origin, prefix, path string
		secure                          bool
	}{
		{"http://git.example.com", "http://git.example.com", "gitshelf-", "/-/", false},
		{"https://git.example.com", "https://git.example.com", "__Host-", "/", true},
		{"https://example.com/git", "https://example.com", "__Secure-", "/git/-/", true},
	} {
		// As from behind a proxy, which ends TLS and sends its own Host.
		s := webtest.Start(t, gitserver.Config{PublicURL: test.publicURL})
		v := withoutRedirects(s.Visitor())
		v.Client.Jar = nil
		request := v.Request(http.MethodPost, s.URL.SignIn(), "token", webtest.Admin)
		request.Header.Del("Sec-Fetch-Site")
		request.Header.Set("Origin", test.origin)
		cookie := must(http.ParseSetCookie(v.Send(request).Want(http.StatusSeeOther).Header.Get("Set-Cookie")))(t)
		if !strings.HasPrefix(cookie.Name, test.prefix) || cookie.Path != test.path || cookie.Secure != test.secure ||
			!cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Domain != "" {
			t.Errorf("%s sets %+v", test.publicURL, cookie)
		}
		for path, status := range map[string]int{"/-/": 200, "/api/v1/whoami": 401, "/acme/app.git/info/refs?service=git-upload-pack": 401} {
			request := v.Request(http.MethodGet, s.URL.Prefix+path)
			request.AddCookie(cookie)
			request.Header.Set("Authorization", "Bearer "+cookie.Value)
			v.Send(request).Want(status)
		}
	}
}
