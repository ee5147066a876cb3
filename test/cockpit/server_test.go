package cockpit

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const (
	// project is the shelf that every server starts with, and home its page.
	project = "acme/app"
	home    = "/-/p/" + project
	// hostile is text that must stay text. A tab fails on the element in it.
	hostile = `"'><img class=hostile src=x onerror=alert(1)>`
)

// server runs in process. The testbed gives it API, Client and real git's Clone.
type server struct {
	*testbed.Server
	Embedded *gitserver.Server
	t        testing.TB
}

// start runs a server that stops with the test. A config's PublicURL is a path
// to serve under, if any.
func start(t testing.TB, config gitserver.Config) *server {
	t.Helper()
	return launch(t, config, t.Cleanup)
}

func launch(t testing.TB, config gitserver.Config, cleanup func(func())) *server {
	t.Helper()
	web, prefix := httptest.NewUnstartedServer(nil), config.PublicURL
	config.DataDir = expect.Value(os.MkdirTemp("", "gitshelf-cockpit"))(t)
	cleanup(func() { _ = os.RemoveAll(config.DataDir) })
	config.PublicURL, config.AdminToken = "http://"+web.Listener.Addr().String()+prefix, testbed.AdminToken
	config.Limits.RequestBurst = 1 << 20
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	embedded := expect.Value(gitserver.Open(context.Background(), config))(t)
	web.Config.Handler = http.StripPrefix(prefix, embedded.Handler())
	web.Start()
	cleanup(func() {
		embedded.Drain()
		web.Close()
		_ = embedded.Close()
	})
	expect.Value(embedded.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: project}))(t)
	return &server{Server: testbed.Elsewhere(t, config.PublicURL), Embedded: embedded, t: t}
}

func personNamed(name string) gitshelf.Person {
	return gitshelf.Person{Name: name, Email: strings.ToLower(strings.Fields(name)[0]) + "@example.com"}
}

// person adds someone with access to a project or an organisation, and returns their token.
func (s *server) person(name, scope string, access gitshelf.Access) string {
	s.t.Helper()
	ctx := s.t.Context()
	account := expect.Value(s.API.AddPerson(ctx, gitshelf.AccountRequest{Name: name, Email: personNamed(name).Email}))(s.t)
	expect.Value(s.API.SetMember(ctx, scope, client.Grantee{Person: account.ID}, access))(s.t)
	return expect.Value(s.API.CreatePersonalToken(ctx, account.ID, client.SecretRequest{Name: "laptop"}))(s.t).Token
}

// agent returns a token that writes to the shelf for a demand, in a person's name.
func (s *server) agent(person, demand, agent string) string {
	s.t.Helper()
	return expect.Value(s.API.CreateToken(s.t.Context(), project, gitshelf.TokenRequest{
		Demand: demand, Person: personNamed(person), Agent: agent, Access: gitshelf.AccessWrite, TTL: gitshelf.MaxTokenTTL,
	}))(s.t).Token
}

// write commits files to the shelf, given as path and content in turn.
func (s *server) write(token, message string, files ...string) gitshelf.Event {
	s.t.Helper()
	request := gitshelf.CommitRequest{Message: message}
	for i := 0; i+1 < len(files); i += 2 {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: files[i], Content: []byte(files[i+1])})
	}
	return expect.Value(s.Client(token).Commit(s.t.Context(), project, request))(s.t)
}
