// Package servertest runs a real server on loopback for tests of its HTTP side.
package servertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	// Admin is the admin token of every server that Start makes.
	Admin = "admin-token-for-tests"
	// Project is the shelf that such a server starts with.
	Project = "acme/app"
	// ProjectPath is the shelf's place in the API.
	ProjectPath = wire.Prefix + "/projects/" + Project
)

// Server is a running server that stops with the test.
type Server struct {
	*gitserver.Server
	Web *httptest.Server
	// Log holds its JSON log lines, at every level.
	Log *Buffer
}

// Start opens a server with one shelf.
func Start(t *testing.T, config gitserver.Config) *Server {
	t.Helper()
	s := &Server{Web: httptest.NewUnstartedServer(nil), Log: &Buffer{}}
	config.DataDir = cmp.Or(config.DataDir, t.TempDir())
	config.PublicURL = "http://" + s.Web.Listener.Addr().String()
	config.AdminToken = Admin
	config.Logger = slog.New(slog.NewJSONHandler(s.Log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	if s.Server, err = gitserver.Open(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	s.Web.Config.Handler = s.Handler()
	s.Web.Start()
	t.Cleanup(func() {
		s.Drain()
		s.Web.Close()
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	if _, err := s.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: Project}); err != nil {
		t.Fatal(err)
	}
	return s
}

// Mint returns a token for a demand.
func (s *Server) Mint(t *testing.T, project, demand string, access gitshelf.Access) gitshelf.IssuedToken {
	t.Helper()
	token, err := s.CreateToken(t.Context(), project, gitshelf.TokenRequest{Demand: demand, Access: access})
	if err != nil {
		t.Fatal(err)
	}
	return token
}

// Write commits one file to the shelf.
func (s *Server) Write(t *testing.T, path, content string) gitshelf.Event {
	t.Helper()
	event, err := s.Commit(t.Context(), Project, gitshelf.CommitRequest{
		Message: "Write a file",
		Files:   []gitshelf.FileEdit{{Path: path, Content: []byte(content)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return event
}

// Request builds a request. An empty token sends none.
func (s *Server) Request(t *testing.T, token, method, path string, body io.Reader) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.Web.URL+path, body)
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request
}

// Do sends a request and reads its answer.
func (s *Server) Do(t *testing.T, token, method, path, body string) Answer {
	t.Helper()
	return s.Send(t, s.Request(t, token, method, path, strings.NewReader(body)))
}

// Send is Do for a request that needs more.
func (s *Server) Send(t *testing.T, request *http.Request) Answer {
	t.Helper()
	response, err := s.Web.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

// Answer is a whole response.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Decode checks an answer's status and parses its JSON, which must have no
// member that Body lacks.
func Decode[Body any](t *testing.T, answer Answer, status int) (body Body) {
	t.Helper()
	if answer.Status != status {
		t.Fatalf("status %d, want %d: %s", answer.Status, status, answer.Body)
	}
	decoder := json.NewDecoder(strings.NewReader(answer.Body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		t.Fatalf("%v: %s", err, answer.Body)
	}
	return body
}

// Problem checks that an answer is a complete problem document.
func Problem(t *testing.T, answer Answer, status int) wire.Problem {
	t.Helper()
	problem := Decode[wire.Problem](t, answer, status)
	if got := answer.Header.Get("Content-Type"); got != "application/problem+json" {
		t.Errorf("Content-Type is %q", got)
	}
	if problem.Status != status || problem.Code == "" || problem.Title == "" || problem.Detail == "" || problem.Fix == "" {
		t.Errorf("incomplete problem: %s", answer.Body)
	}
	return problem
}

// Buffer is a log that a test may read while the server writes.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
