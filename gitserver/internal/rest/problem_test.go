package rest_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func TestProblem_malformedRequests(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	commit := func(file string) string { return `{"message": "m", "files": [` + file + `]}` }
	for name, test := range map[string]struct{ method, path, body, detail string }{
		"no body":           {"POST", "/tokens", "", "body is required"},
		"a form":            {"POST", "/tokens", "demand=SECRET", "not valid JSON"},
		"missing property":  {"POST", "/tokens", `{"demand": "SECRET"}`, "access"},
		"unknown property":  {"POST", "/tokens", `{"demand": "a", "access": "read", "path": "SECRET"}`, "body.path: unexpected"},
		"wrong type":        {"POST", "/tokens", `{"demand": ["SECRET"], "access": "read"}`, "body.demand: expected string"},
		"not UTF-8":         {"POST", "/tokens", "{\"demand\": \"a\", \"access\": \"read\", \"agent\": \"SECRET\xff\"}", "UTF-8"},
		"bad ttl":           {"POST", "/tokens", `{"demand": "a", "access": "read", "ttl": "SECRET"}`, "ttl"},
		"zero ttl":          {"POST", "/tokens", `{"demand": "a", "access": "read", "ttl": "0s"}`, "ttl"},
		"bad number":        {"GET", "/events?after=SECRET", "", "query.after"},
		"negative limit":    {"GET", "/tokens?limit=-1", "", "query.limit"},
		"bad state":         {"GET", "/attention?state=SECRET", "", "query.state"},
		"commit: no body":   {"POST", "/commits", "", "missing"},
		"commit: a form":    {"POST", "/commits", "message=SECRET", "not valid JSON"},
		"commit: an array":  {"POST", "/commits", `["SECRET"]`, "wrong type"},
		"commit: cut":       {"POST", "/commits", `{"message": "SECRET`, "ends early"},
		"commit: two":       {"POST", "/commits", commit(`{"path": "rules/a", "content": ""}`) + "{}", "follows"},
		"commit: unknown":   {"POST", "/commits", `{"mesage": "SECRET"}`, `unexpected property "mesage"`},
		"file: unknown":     {"POST", "/commits", commit(`{"path": "rules/a", "text": "SECRET"}`), `files[0]: unexpected property "text"`},
		"file: wrong type":  {"POST", "/commits", commit(`{"path": "rules/a", "content": ["SECRET"]}`), "content has the wrong type"},
		"file: no content":  {"POST", "/commits", commit(`{"path": "rules/a"}`), "exactly one"},
		"file: two":         {"POST", "/commits", commit(`{"path": "rules/a", "content": "SECRET", "contentBase64": ""}`), "exactly one"},
		"file: also delete": {"POST", "/commits", commit(`{"path": "rules/a", "content": "SECRET", "delete": true}`), "exactly one"},
		"file: bad base64":  {"POST", "/commits", commit(`{"path": "rules/a", "contentBase64": "SECRET!"}`), "base64"},
		"file: not UTF-8":   {"POST", "/commits", commit("{\"path\": \"rules/a\", \"content\": \"SECRET\xff\"}"), "UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			answer := s.Do(t, admin, test.method, app+test.path, test.body)
			problem := servertest.Problem(t, answer, http.StatusBadRequest)
			if problem.Code != gitshelf.ErrInvalid || !strings.Contains(problem.Detail, test.detail) {
				t.Errorf("want invalid and %q in %s", test.detail, answer.Body)
			}
			if strings.Contains(answer.Body+s.Log.String(), "SECRET") {
				t.Errorf("a value was echoed: %s", answer.Body)
			}
		})
	}
}

func TestProblem_exampleInTheFixIsAccepted(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	for _, route := range []string{"POST " + wire.Prefix + "/projects", "PATCH " + app, "POST " + app + "/tokens", "POST " + app + "/commits"} {
		method, path, _ := strings.Cut(route, " ")
		fix := servertest.Problem(t, s.Do(t, admin, method, path, "?"), http.StatusBadRequest).Fix
		_, example, _ := strings.Cut(fix, "such as ")
		if answer := s.Do(t, admin, method, path, example); answer.Status >= 300 {
			t.Errorf("%s with %s: %s", route, example, answer.Body)
		}
	}
}

func TestProblem_unknownRouteAndWrongMethod(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	for _, path := range []string{"/api/", "/api/v2/projects", wire.Prefix + "/docs", app + "/", app + "/nothing"} {
		servertest.Problem(t, s.Do(t, admin, "GET", path, ""), http.StatusNotFound)
	}
	for _, method := range []string{"PUT", "BREW"} {
		answer := s.Do(t, admin, method, app, "")
		servertest.Problem(t, answer, http.StatusMethodNotAllowed)
		if got := answer.Header.Get("Allow"); got != "GET, PATCH, DELETE" {
			t.Errorf("%s: Allow is %q", method, got)
		}
	}
}

func TestProblem_bodyTooLarge(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{Limits: gitserver.Limits{CommitBodyBytes: 2 << 20}})
	padded := func(size int) string {
		const body = `{"message": "m", "files": [{"path": "rules/a.md", "content": "a"}]}`
		return strings.Repeat(" ", size-len(body)) + body
	}
	servertest.Problem(t, s.Do(t, admin, "POST", app+"/tokens", padded(1<<20+1)), http.StatusRequestEntityTooLarge)
	for name, body := range map[string]io.Reader{
		"declared": strings.NewReader(padded(2<<20 + 1)),
		"chunked":  io.MultiReader(strings.NewReader(padded(2<<20 + 1))),
	} {
		problem := servertest.Problem(t, s.Send(t, s.Request(t, admin, "POST", app+"/commits", body)), http.StatusRequestEntityTooLarge)
		if !strings.Contains(problem.Fix, "--max-commit-body") {
			t.Errorf("%s: fix is %q", name, problem.Fix)
		}
	}
	servertest.Decode[gitshelf.Event](t, s.Do(t, admin, "POST", app+"/commits", padded(2<<20)), http.StatusCreated)
}

// firstStatus sends a POST's headers and no body, and reads what comes back.
func firstStatus(t *testing.T, s *servertest.Server, path, headers string) string {
	t.Helper()
	conn, err := net.Dial("tcp", s.Web.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: test\r\nContent-Length: 1000\r\n%s\r\n\r\n", path, headers)
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(line)[1]
}

func TestProblem_refusedBeforeTheBodyIsRead(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	reader := s.Mint(t, servertest.Project, "work", gitshelf.AccessRead).Token
	// net/http says 100 Continue when a handler first reads.
	for _, test := range []struct{ path, token, want string }{
		{"/tokens", "wrong", "401"}, {"/commits", "wrong", "401"}, {"/commits", reader, "403"}, {"/commits", admin, "100"},
	} {
		if got := firstStatus(t, s, app+test.path, "Expect: 100-continue\r\nAuthorization: Bearer "+test.token); got != test.want {
			t.Errorf("%s: got %s, want %s", test.path, got, test.want)
		}
	}
}

func TestProblem_stalledBody(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{Limits: gitserver.Limits{Stall: 200 * time.Millisecond}})
	for _, path := range []string{"/tokens", "/commits"} {
		if got := firstStatus(t, s, app+path, "Authorization: Bearer "+admin); got != "400" {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

func TestProblem_leavesHumaAlone(t *testing.T) {
	servertest.Start(t, gitserver.Config{})
	if err, ok := huma.NewErrorWithContext(nil, http.StatusNotFound, "gone").(*huma.ErrorModel); !ok {
		t.Errorf("an embedding program's errors became %T", err)
	}
}
