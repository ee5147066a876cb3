package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

func TestNew_refusesBadConfig(t *testing.T) {
	for want, config := range map[string]client.Config{
		"user name or password": {URL: "https://me:" + secret + "@git.example"},
		"query":                 {URL: "https://git.example/?token=" + secret},
		"not of the form":       {URL: "git.example:" + secret},
		"more than one":         {URL: "https://git.example", Token: secret, TokenFile: "token"},
		"one line":              {URL: "https://git.example", Token: secret + "\nX-Other: 1"},
	} {
		_, err := client.New(config)
		_ = wantRefusal(t, err, gitshelf.ErrInvalid, want)
	}
}

func TestClient_rereadsTheTokenFile(t *testing.T) {
	server := serve(t, answer(gitshelf.Identity{}))
	file := filepath.Join(t.TempDir(), "token")
	c := newClient(t, client.Config{URL: server.URL, TokenFile: file})
	_, err := c.Whoami(t.Context())
	_ = wantRefusal(t, err, gitshelf.ErrUnauthenticated, "does not exist")
	for _, content := range []string{"first\n", "\uFEFFsecond\r\n"} {
		writeFile(t, file, content)
		if _, err := c.Whoami(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if got := server.seen("Authorization"); !slices.Equal(got, []string{"Bearer first", "Bearer second"}) {
		t.Errorf("sent %q", got)
	}
}

func TestClient_problemBecomesError(t *testing.T) {
	server := serve(t, problem(gitshelf.ErrConflict, ""))
	_, err := server.client(t).Project(t.Context(), "acme/app")
	refused := wantRefusal(t, err, gitshelf.ErrConflict, "refused\nfix: mend it")
	if !slices.Equal(refused.Paths, []string{"a.md"}) || server.count() != 1 {
		t.Errorf("paths %q after %d requests", refused.Paths, server.count())
	}
}

func TestClient_answerFromAProxy(t *testing.T) {
	for status, code := range map[int]gitshelf.Code{
		200: gitshelf.ErrInvalid, 403: gitshelf.ErrForbidden, 404: gitshelf.ErrInvalid, 413: gitshelf.ErrTooLarge,
	} {
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			fmt.Fprintf(w, "<html>%s</html>", r.Header.Get("Authorization"))
		}).client(t)
		_, showErr := c.Project(t.Context(), "acme/app")
		_, readErr := c.ReadFile(t.Context(), "acme/app", "", "a.md")
		_, watchErr := watchAll(t, c, 0)
		for _, err := range []error{showErr, readErr, watchErr, c.DeleteProject(t.Context(), "acme/app")} {
			_ = wantRefusal(t, err, code, fmt.Sprintf("answered %d %s (text/html)", status, http.StatusText(status)))
		}
	}
}

func TestClient_followsNoRedirect(t *testing.T) {
	elsewhere := serve(t, answer(gitshelf.Project{}))
	server := serve(t, http.RedirectHandler(elsewhere.URL+"/login?code="+secret, http.StatusTemporaryRedirect).ServeHTTP)
	own := &http.Client{}
	_, err := newClient(t, client.Config{URL: server.URL, Token: secret, HTTPClient: own}).Project(t.Context(), "acme/app")
	_ = wantRefusal(t, err, gitshelf.ErrInvalid, elsewhere.URL+"/login")
	if elsewhere.count() != 0 || own.CheckRedirect != nil {
		t.Error("the redirect was followed, or the caller's HTTP client was changed")
	}
}

func TestClient_untrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(answer(gitshelf.Identity{}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := newClient(t, client.Config{URL: server.URL}).Whoami(t.Context())
	_ = wantRefusal(t, err, gitshelf.ErrUnavailable, "GITSHELF_CA_FILE")
}

func TestClient_retriesWithOneIdempotencyKey(t *testing.T) {
	cutShort := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "{")
	}
	server := serve(t, hangUp, cutShort, problem(gitshelf.ErrUnavailable, "0"), answer(gitshelf.Event{Seq: 7}))
	for _, key := range []string{"", "", "mine"} {
		if event, err := server.client(t).Commit(t.Context(), "acme/app", gitshelf.CommitRequest{IdempotencyKey: key}); err != nil || event.Seq != 7 {
			t.Fatalf("got %+v, %v", event, err)
		}
	}
	keys := server.seen(wire.IdempotencyKeyHeader)
	if want := []string{keys[0], keys[0], keys[0], keys[0], keys[4], "mine"}; !slices.Equal(keys, want) || keys[0] == keys[4] {
		t.Errorf("sent the keys %q", keys)
	}
}

func TestClient_retriesAreBounded(t *testing.T) {
	t.Parallel()
	server := serve(t, hangUp)
	_, err := server.client(t).Whoami(t.Context())
	_ = wantRefusal(t, err, gitshelf.ErrUnavailable, "no answer from "+server.URL)
	if server.count() != 5 {
		t.Errorf("made %d attempts", server.count())
	}
}

func TestClient_honoursRetryAfter(t *testing.T) {
	t.Parallel()
	for _, retryAfter := range []string{"20", time.Now().Add(25 * time.Second).UTC().Format(http.TimeFormat)} {
		server := serve(t, problem(gitshelf.ErrRateLimited, retryAfter), answer(gitshelf.Identity{}))
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		if _, err := server.client(t).Whoami(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Retry-After %s: got %v, want it to be still waiting", retryAfter, err)
		}
		cancel()
	}
	_, err := serve(t, problem(gitshelf.ErrRateLimited, "3600")).client(t).Whoami(t.Context())
	_ = wantRefusal(t, err, gitshelf.ErrRateLimited, "refused")
}

func TestClient_DeleteProject_lostAnswer(t *testing.T) {
	gone := problem(gitshelf.ErrNotFound, "")
	if err := serve(t, hangUp, gone).client(t).DeleteProject(t.Context(), "acme/app"); err != nil {
		t.Errorf("after a lost answer: %v", err)
	}
	err := serve(t, problem(gitshelf.ErrUnavailable, "0"), gone).client(t).DeleteProject(t.Context(), "acme/app")
	_ = wantRefusal(t, err, gitshelf.ErrNotFound, "refused")
}

func TestClient_listsFollowPages(t *testing.T) {
	pages := map[string]wire.TokenList{
		"all=true":             {Tokens: []gitshelf.Token{{ID: "a"}}, Next: "a&b"},
		"after=a%26b&all=true": {Next: "c"},
		"after=c&all=true":     {Tokens: []gitshelf.Token{{ID: "d"}}},
	}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { answer(pages[r.URL.RawQuery])(w, r) })
	tokens, err := server.client(t).ListTokens(t.Context(), "acme/app", client.TokenFilter{All: true})
	if err != nil || len(tokens) != 2 || tokens[1].ID != "d" {
		t.Errorf("got %+v, %v", tokens, err)
	}
	_, err = serve(t, answer(wire.ProjectList{Next: "stuck"})).client(t).ListProjects(t.Context())
	_ = wantRefusal(t, err, gitshelf.ErrInternal, "same page twice")
}

func TestClient_ReadFile_escapesThePath(t *testing.T) {
	const path = "index/a b/\"c\"\n100%2F?x=1#日本.md"
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(wire.CommitHeader, r.URL.Query().Get("ref"))
		fmt.Fprint(w, r.URL.Path)
	})
	file, err := newClient(t, client.Config{URL: server.URL + "/git/"}).ReadFile(t.Context(), "acme/app", "a&b+c", path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	got, err := io.ReadAll(file)
	if want := "/git/api/v1/projects/acme/app/files/" + path; err != nil || string(got) != want || file.Commit != "a&b+c" {
		t.Errorf("asked for %q at %q, %v", got, file.Commit, err)
	}
}

func TestClient_namesCannotReachAnotherRoute(t *testing.T) {
	server := serve(t, answer(gitshelf.Project{}))
	c, ctx := server.client(t), t.Context()
	_, readErr := c.ReadFile(ctx, "acme/app", "", "../tokens")
	_, commitErr := c.Commit(ctx, "acme/app", gitshelf.CommitRequest{Files: []gitshelf.FileEdit{{Path: "a\xff"}}})
	_ = wantRefusal(t, readErr, gitshelf.ErrNotFound, "no file has the path")
	_ = wantRefusal(t, commitErr, gitshelf.ErrInvalid, "not UTF-8")
	for _, err := range []error{
		c.DeleteProject(ctx, "acme"), c.DeleteProject(ctx, "acme/app/tokens/x"),
		c.RevokeToken(ctx, "acme/app", ".."), c.RevokeToken(ctx, "acme/app", ""),
	} {
		_ = wantRefusal(t, err, gitshelf.ErrNotFound, "")
	}
	if server.count() != 0 {
		t.Errorf("sent %d requests", server.count())
	}
}
