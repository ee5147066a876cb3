// Package ssh_test drives the real server with OpenSSH's client and real git.
package ssh_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	shelf = "acme/app"
	plain = "acme/plain"
)

// server has one shelf and one plain project.
type server struct {
	*testbed.Server
	t *testing.T
	// address is where it listens for SSH.
	address *url.URL
}

func start(t *testing.T, flags ...string) *server {
	t.Helper()
	testbed.Need(t, "ssh")
	s := &server{t: t, Server: testbed.Start(t, testbed.Options{Flags: append([]string{"--ssh-listen", "127.0.0.1:0"}, flags...)})}
	s.Create(plain, gitshelf.KindPlain)
	var err error
	if s.address, err = url.Parse(s.Create(shelf, gitshelf.KindShelf).SSHURL); err != nil || s.address.Port() == "" {
		t.Fatalf("the project's SSH URL is %v: %v", s.address, err)
	}
	s.Flags[1] = s.address.Host // for a restart
	return s
}

func (s *server) url(project string) string {
	return "ssh://git@" + s.address.Host + "/" + project + ".git"
}

// call makes an API call as admin, which must succeed.
func call[Answer, Body any](s *server, method, path string, body *Body) (answer Answer) {
	s.t.Helper()
	var content []byte
	if body != nil {
		content = must(json.Marshal(body))(s.t)
	}
	status, text := s.send(method, s.URL+wire.Prefix+path, "Bearer "+testbed.AdminToken, "application/json", content)
	if status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %d %s", method, path, status, text)
	}
	if status != http.StatusNoContent {
		check(s.t, json.Unmarshal(text, &answer))
	}
	return answer
}

func (s *server) remove(path string) {
	s.t.Helper()
	call[struct{}, struct{}](s, http.MethodDelete, path, nil)
}

func (s *server) send(method, address, authorization, contentType string, body []byte) (int, []byte) {
	s.t.Helper()
	request := must(http.NewRequestWithContext(s.t.Context(), method, address, bytes.NewReader(body)))(s.t)
	request.Header.Set("Authorization", authorization)
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Accept", contentType)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, must(io.ReadAll(response.Body))(s.t)
}

// metric returns 0 for a series that does not exist yet.
func (s *server) metric(series string) float64 {
	s.t.Helper()
	_, text := s.send(http.MethodGet, s.URL+"/metrics", "Bearer "+testbed.AdminToken, "text/plain", nil)
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))(s.t)
		}
	}
	return 0
}

func (s *server) awaitMetric(series string, want float64) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprint(series, " is ", want), func() bool { return s.metric(series) == want })
}

// fill commits a file that no buffer on the way to a client can hold.
func (s *server) fill(u *user) (commit string) {
	s.t.Helper()
	r := u.clone(plain)
	commit = r.Save("large", noise(6<<20))
	r.Git("push", "origin", "HEAD:main")
	return commit
}

// noise is content that does not compress.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.Read(content) // never fails
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[Value any](value Value, err error) func(*testing.T) Value {
	return func(t *testing.T) Value {
		t.Helper()
		check(t, err)
		return value
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
