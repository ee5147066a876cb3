// Package webtest visits the cockpit of an in-process server, without a browser.
//
//	s := webtest.Start(t, gitserver.Config{})
//	ada := s.SignIn(s.Person("Ada", webtest.Project, gitshelf.AccessWrite))
//	page := ada.Get(s.URL.Edit(webtest.Project, "rules/a.md")).Want(http.StatusOK)
//	page = page.Submit("#edit", "content", "# A").WantText("Saved")
package webtest

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
	"github.com/gitshelf/gitshelf/web/paths"
)

const (
	// Admin is the admin token, and Project the shelf that a server starts with.
	Admin   = servertest.Admin
	Project = servertest.Project
	// Hostile is text that must stay text. [Page.Want] fails on the element in it.
	Hostile = `"'><img class=hostile src=x onerror=alert(1)>`
)

// Server is a running server that stops with the test.
type Server struct {
	*gitserver.Server
	Web *httptest.Server
	// API calls the server as its admin.
	API *client.Client
	URL paths.URLs
	Log *servertest.Buffer

	t testing.TB
}

// Start opens a server with one shelf. A config's PublicURL may be a path
// alone, such as "/git", to serve under that prefix.
func Start(t testing.TB, config gitserver.Config) *Server {
	t.Helper()
	s := &Server{t: t, Web: httptest.NewUnstartedServer(nil), Log: &servertest.Buffer{}}
	if !strings.Contains(config.PublicURL, "://") {
		config.PublicURL = "http://" + s.Web.Listener.Addr().String() + config.PublicURL
	}
	s.URL.Prefix = must(url.Parse(config.PublicURL))(t).Path
	config.DataDir, config.AdminToken = cmp.Or(config.DataDir, t.TempDir()), cmp.Or(config.AdminToken, Admin)
	config.Limits.RequestBurst = cmp.Or(config.Limits.RequestBurst, 1<<20)
	config.Logger = slog.New(slog.NewJSONHandler(s.Log, nil))
	s.Server = must(gitserver.Open(t.Context(), config))(t)
	s.Web.Config.Handler = http.StripPrefix(s.URL.Prefix, s.Handler())
	s.Web.Start()
	t.Cleanup(s.Stop)
	s.API = must(client.New(client.Config{URL: s.Web.URL + s.URL.Prefix, Token: config.AdminToken}))(t)
	must(s.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: Project}))(t)
	return s
}

// Stop frees the data folder before the test ends.
func (s *Server) Stop() {
	s.Drain()
	s.Web.Close()
	if err := s.Close(); err != nil {
		s.t.Error(err)
	}
}

// Email is the address that [Server.Person] gives a name.
func Email(name string) string { return strings.ToLower(strings.Fields(name)[0]) + "@example.com" }

// Person adds someone with access to a project or an organisation, or to
// nothing if scope is empty, and returns a personal token of theirs.
func (s *Server) Person(name, scope string, access gitshelf.Access) (token string) {
	s.t.Helper()
	ctx := s.t.Context()
	account := must(s.API.AddPerson(ctx, gitshelf.AccountRequest{Name: name, Email: Email(name)}))(s.t)
	if scope != "" {
		must(s.API.SetMember(ctx, scope, client.Grantee{Person: account.ID}, access))(s.t)
	}
	return must(s.API.CreatePersonalToken(ctx, account.ID, client.SecretRequest{Name: "laptop"}))(s.t).Token
}

// Write commits one file to the shelf, as the admin.
func (s *Server) Write(path, content string) gitshelf.Event {
	s.t.Helper()
	files := []gitshelf.FileEdit{{Path: path, Content: []byte(content)}}
	return must(s.Commit(s.t.Context(), Project, gitshelf.CommitRequest{Message: "Write a file", Files: files}))(s.t)
}

// SignIn returns a visitor who has signed in with a token.
func (s *Server) SignIn(token string) *Visitor {
	s.t.Helper()
	v := s.Visitor()
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	v.Post(s.URL.SignIn(), "token", token).Want(http.StatusSeeOther)
	v.Client.CheckRedirect = nil
	return v
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
