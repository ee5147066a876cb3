package client_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const secret = "s3cret"

// script is a server that gives its answers in turn, and then repeats the last.
type script struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

func serve(t *testing.T, answers ...http.HandlerFunc) *script {
	t.Helper()
	s := &script{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		answer := answers[min(len(s.requests), len(answers)-1)]
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		answer(w, r)
	}))
	// On a reused connection net/http retries by itself, which would blur the counts.
	s.Config.SetKeepAlivesEnabled(false)
	s.Start()
	t.Cleanup(s.Close)
	return s
}

// seen returns one header's value in each request so far.
func (s *script) seen(header string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var values []string
	for _, request := range s.requests {
		values = append(values, request.Header.Get(header))
	}
	return values
}

func (s *script) count() int { return len(s.seen("")) }

func (s *script) client(t *testing.T) *client.Client {
	t.Helper()
	return newClient(t, client.Config{URL: s.URL, Token: secret})
}

func newClient(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func answer(body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(body) }
}

func problemOf(code gitshelf.Code) wire.Problem {
	return wire.Problem{Status: routes.StatusOf(code), Code: code, Detail: "refused", Fix: "mend it", Paths: []string{"a.md"}}
}

func problem(code gitshelf.Code, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/problem+json")
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(routes.StatusOf(code))
		answer(problemOf(code))(w, r)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func wantRefusal(t *testing.T, err error, code gitshelf.Code, text string) *gitshelf.Error {
	t.Helper()
	refused, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || refused.Code != code || refused.Fix == "" || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %#v, want a %s refusal with a fix that says %q", err, code, text)
	}
	if strings.Contains(err.Error(), secret) {
		t.Errorf("the error gives the secret away: %v", err)
	}
	return refused
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Error(err)
	}
}
