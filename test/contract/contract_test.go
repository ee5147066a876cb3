// Package contract holds the one suite that every adapter of
// gitshelf.ProjectRepository passes, and tests of what the client adds to it.
package contract

import (
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const (
	adminToken = testbed.AdminToken
	app        = "acme/app"
)

var ada = gitshelf.Person{Name: "Ada Lovelace", Email: "ada@example.com", ID: "u-1"}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a new server with the shelf acme/app, reached through one adapter.
type fixture struct {
	*testing.T
	repo gitshelf.ProjectRepository
	web  *httptest.Server
}

// onEachAdapter runs test once against each.
func onEachAdapter(t *testing.T, test func(f fixture)) {
	if address := os.Getenv("GITSHELF_TEST_CONTRACT_URL"); address != "" {
		t.Run("deployed", func(t *testing.T) { test(deployed(t, address)) })
		return
	}
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { test(embedded(t)) })
	t.Run("client without a socket", func(t *testing.T) {
		f := embedded(t)
		f.repo = f.repo.(*gitserver.Server).Client()
		test(f)
	})
	t.Run("client", func(t *testing.T) {
		f, _ := remote(t)
		test(f)
	})
}

func embedded(t *testing.T) fixture {
	server, err := gitserver.Open(t.Context(), gitserver.Config{DataDir: t.TempDir(), AdminToken: adminToken, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	f := fixture{T: t, repo: server, web: httptest.NewServer(server.Handler())}
	t.Cleanup(func() {
		f.web.Close()
		f.ok(server.Close())
	})
	f.create(app, "")
	return f
}

func remote(t *testing.T) (fixture, *client.Client) {
	f := embedded(t)
	admin := f.as(adminToken)
	f.repo = admin
	return f, admin
}

// deployed empties a server that has the tests' admin token, such as the chart's.
func deployed(t *testing.T, address string) fixture {
	f := fixture{T: t}
	target, err := url.Parse(address)
	f.ok(err)
	// The proxy is there for the tests that cut connections.
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true}, log.New(io.Discard, "", 0)
	f.web = httptest.NewServer(proxy)
	t.Cleanup(f.web.Close)
	f.repo = f.as(adminToken)
	projects, err := f.repo.ListProjects(t.Context())
	f.ok(err)
	for _, project := range projects {
		f.ok(f.repo.DeleteProject(t.Context(), project.Name))
	}
	f.create(app, "")
	return f
}

// as returns a client that presents token.
func (f fixture) as(token string) *client.Client {
	c, err := client.New(client.Config{URL: f.web.URL, Token: token, HTTPClient: f.web.Client()})
	f.ok(err)
	return c
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// refused checks that err is a whole refusal with the code.
func (f fixture) refused(what string, err error, code gitshelf.Code) {
	f.Helper()
	refusal, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || !errors.Is(err, code) || refusal.Message == "" || refusal.Fix == "" {
		f.Errorf("%s: got %#v, want a %s refusal with a message and a fix", what, err, code)
	}
}

func (f fixture) create(name string, kind gitshelf.Kind) gitshelf.Project {
	f.Helper()
	project, err := f.repo.CreateProject(f.Context(), gitshelf.ProjectRequest{Name: name, Kind: kind})
	f.ok(err)
	return project
}

func (f fixture) project() gitshelf.Project {
	f.Helper()
	project, err := f.repo.Project(f.Context(), app)
	f.ok(err)
	return project
}

func edit(path, content string) gitshelf.FileEdit {
	return gitshelf.FileEdit{Path: path, Content: []byte(content)}
}

func change(base string, files ...gitshelf.FileEdit) gitshelf.CommitRequest {
	return gitshelf.CommitRequest{Message: "Edit", Base: base, Files: files}
}

func (f fixture) commit(base string, files ...gitshelf.FileEdit) gitshelf.Event {
	f.Helper()
	event, err := f.repo.Commit(f.Context(), app, change(base, files...))
	f.ok(err)
	return event
}

func (f fixture) read(ref, path string) (content, commit string) {
	f.Helper()
	file, err := f.repo.ReadFile(f.Context(), app, ref, path)
	f.ok(err)
	bytes, err := io.ReadAll(file)
	f.ok(errors.Join(err, file.Close()))
	if file.Size != int64(len(bytes)) {
		f.Errorf("%q has %d bytes and a size of %d", path, len(bytes), file.Size)
	}
	return string(bytes), file.Commit
}

func (f fixture) holds(ref, path, want string) {
	f.Helper()
	if got, _ := f.read(ref, path); got != want {
		f.Errorf("%q at %q holds %.80q, want %.80q", path, ref, got, want)
	}
}

func (f fixture) mint(demand string) gitshelf.IssuedToken {
	f.Helper()
	issued, err := f.repo.CreateToken(f.Context(), app, gitshelf.TokenRequest{Demand: demand, Person: ada, Access: gitshelf.AccessWrite})
	f.ok(err)
	return issued
}

// failure keeps the error of a call that returns a value too.
func failure[T any](_ T, err error) error { return err }
