package rest_test

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB"

// post is a request, and where the route takes a body, a different one that
// must not pass under the same key.
type post struct {
	// path is the route with its blanks filled, when the usual values will not do.
	path, body, different string
}

var shelfPosts = map[string]post{
	"/projects":                        {"", `{"name": "acme/new"}`, `{"name": "acme/newer"}`},
	"/signing-keys/rotate":             {},
	"/people":                          {"", `{"name": "New", "email": "new@example.com"}`, `{"name": "New", "email": "newer@example.com"}`},
	"/people/{person}/restore":         {},
	"/people/{person}/tokens":          {"", `{"ttl": "1d"}`, `{"ttl": "2d"}`},
	"/people/{person}/keys":            {"", `{"key": "` + publicKey + `"}`, `{"name": "other", "key": "` + publicKey + `"}`},
	"/orgs/{org}/tokens":               {"", `{"name": "a"}`, `{"name": "b"}`},
	anyProject + "/undelete":           {path: "/projects/acme/deleted/undelete"},
	anyProject + "/demands/{id}/close": {},
	anyProject + "/demands/{id}/brief": {body: `{"query": "rules"}`},
	anyProject + "/tokens":             {"", `{"demand": "a", "access": "read"}`, `{"demand": "a", "access": "write"}`},
	anyProject + "/sandbox-events":     {"", `{"name": "a", "state": "ready", "demand": "work"}`, `{"name": "a", "state": "lost", "demand": "work"}`},
	anyProject + "/outcomes":           {"", `{"sandbox": "a", "demand": "work", "exitStatus": 0}`, `{"sandbox": "a", "demand": "work", "exitStatus": 1}`},
	anyProject + "/mcp":                {body: `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "note", "arguments": {"message": "Look"}}}`},
	anyProject + "/commits": {
		"",
		`{"message": "Note", "files": [{"path": "rules/a.md", "content": "one"}]}`,
		`{"message": "Note", "files": [{"path": "rules/a.md", "content": "two"}]}`,
	},
}

func TestIdempotencyKey_everyPost(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{AllowEgress: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	s.Mint(t, servertest.Project, "work", gitshelf.AccessRead)
	s.Do(t, admin, "POST", wire.Prefix+"/projects", `{"name": "acme/deleted"}`)
	if err := s.DeleteProject(t.Context(), "acme/deleted"); err != nil {
		t.Fatal(err)
	}
	s.Do(t, admin, "POST", wire.Prefix+"/people", `{"name": "P", "email": "p@example.com"}`)
	posts := maps.Clone(shelfPosts)
	maps.Copy(posts, attentionPosts(t, s))
	maps.Copy(posts, mirrorPosts(t, s))
	maps.Copy(posts, webhookPosts(t, s))
	maps.Copy(posts, sessionPosts(t, s))
	maps.Copy(posts, purgePosts(t, s))
	maps.Copy(posts, upkeepPosts(t, s))
	maps.Copy(posts, backupPosts(t, s))
	maps.Copy(posts, sandboxPosts(t, s))
	// The list of projects shows each one's seq.
	written := func(t *testing.T) string {
		return s.Do(t, admin, "GET", wire.Prefix+"/projects", "").Body + s.Do(t, admin, "GET", wire.Prefix+"/audit", "").Body
	}
	for _, route := range documentedRoutes(t, s) {
		pattern, isPost := strings.CutPrefix(route, "POST ")
		if !isPost {
			continue
		}
		t.Run(pattern, func(t *testing.T) {
			post, listed := posts[pattern]
			if !listed {
				t.Fatal("missing from the table")
			}
			send := func(body string) servertest.Answer {
				path := strings.NewReplacer("{org}/{name}", servertest.Project, "{id}", "work", "{org}", "acme", "{person}", "p@example.com").Replace(cmp.Or(post.path, pattern))
				request := s.Request(t, admin, "POST", wire.Prefix+path, strings.NewReader(body))
				request.Header.Set(wire.IdempotencyKeyHeader, "key for "+pattern)
				return s.Send(t, request)
			}
			first := send(post.body)
			before := written(t)
			again := send(post.body)
			if first.Status >= 300 || again.Status >= 300 || again.Body != first.Body {
				t.Errorf("first %d %s\nagain %d %s", first.Status, first.Body, again.Status, again.Body)
			}
			if post.different != "" {
				if answer := send(post.different); answer.Status != http.StatusUnprocessableEntity {
					t.Errorf("another body under the key got %d %s", answer.Status, answer.Body)
				}
			}
			if after := written(t); after != before {
				t.Errorf("a repeat wrote something:\n%s%s", before, after)
			}
		})
	}
}
