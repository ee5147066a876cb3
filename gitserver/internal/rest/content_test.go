package rest_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func TestFiles_anyName(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	for _, path := range []string{
		"rules/a/b/c.md", "rules/two words.md", "rules/100%.md", "rules/a%2Fb.md", "rules/a%20b.md", "rules/new\nline.md",
		"rules/規則/правила.md", `rules/"q"?#&+;=.md`, "rules/{path}*.md",
	} {
		s.Write(t, path, path)
		escaped := url.PathEscape(path)
		for _, spelling := range []string{escaped, strings.ReplaceAll(escaped, "%2F", "/")} {
			if answer := s.Do(t, admin, "GET", app+"/files/"+spelling, ""); answer.Body != path {
				t.Errorf("%s: %d %q", spelling, answer.Status, answer.Body)
			}
		}
	}
	servertest.Problem(t, s.Do(t, admin, "GET", app+"/files/rules/absent.md", ""), http.StatusNotFound)
	servertest.Problem(t, s.Do(t, admin, "GET", app+"/files/", ""), http.StatusBadRequest)
}

func TestFiles_areInertBytes(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	const page = "<html><script>alert(1)</script></html>"
	written := s.Write(t, "rules/page.html", page)
	s.Write(t, "rules/page.html", "later")
	for method, body := range map[string]string{"GET": page, "HEAD": ""} {
		answer := s.Do(t, admin, method, app+"/files/rules/page.html?ref="+written.After, "")
		if answer.Status != http.StatusOK || answer.Body != body {
			t.Errorf("%s: %d %q", method, answer.Status, answer.Body)
		}
		for name, want := range map[string]string{
			"Content-Type":            "application/octet-stream",
			"Content-Length":          strconv.Itoa(len(page)),
			"X-Content-Type-Options":  "nosniff",
			"Content-Security-Policy": "default-src 'none'; sandbox",
			wire.CommitHeader:         written.After,
		} {
			if got := answer.Header.Get(name); got != want {
				t.Errorf("%s: %s is %q, want %q", method, name, got, want)
			}
		}
	}
}

func TestCommit_textBytesAndDeletion(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	s.Write(t, "rules/old.md", "old")
	binary := strings.Repeat("\x00\xff\xfe\x01", 400<<10) // past what is held in memory unasked
	body := fmt.Sprintf(`{"message": "Rework", "branch": "draft", "base": null, "files": [
		{"path": "rules/empty.md", "content": ""},
		{"path": "rules/data.bin", "contentBase64": %q},
		{"path": "rules/old.md", "delete": true}]}`, base64.StdEncoding.EncodeToString([]byte(binary)))
	event := servertest.Decode[gitshelf.Event](t, s.Do(t, admin, "POST", app+"/commits", body), http.StatusCreated)
	if event.Type != gitshelf.EventPush || event.Ref != "refs/heads/draft" {
		t.Errorf("event: %+v", event)
	}
	for path, want := range map[string]string{"rules/empty.md": "", "rules/data.bin": binary} {
		if answer := s.Do(t, admin, "GET", app+"/files/"+path+"?ref=draft", ""); answer.Body != want {
			t.Errorf("%s: status %d and %d bytes, want %d bytes", path, answer.Status, len(answer.Body), len(want))
		}
	}
	servertest.Problem(t, s.Do(t, admin, "GET", app+"/files/rules/old.md?ref=draft", ""), http.StatusNotFound)
}

func TestContent_refsTreeHistoryAndDiff(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	first, second := s.Write(t, "rules/a.md", "one\n"), s.Write(t, "index/b.md", "two\n")

	if refs := get[wire.RefList](t, s, app+"/refs").Refs; !slices.Equal(refs, []gitshelf.Ref{{Name: "refs/heads/main", ID: second.After}}) {
		t.Errorf("refs: %v", refs)
	}
	tree := get[gitshelf.Tree](t, s, app+"/tree?path=rules&ref="+first.After)
	if tree.Commit != first.After || !slices.ContainsFunc(tree.Entries, func(e gitshelf.TreeEntry) bool { return e.Path == "rules/a.md" }) {
		t.Errorf("tree: %+v", tree)
	}

	const pushLog = app + "/commits?firstParent=true&limit=1"
	newest := get[gitshelf.History](t, s, pushLog)
	older := get[gitshelf.History](t, s, pushLog+"&after="+url.QueryEscape(newest.Next))
	onPath := get[gitshelf.History](t, s, pushLog+"&path=rules/a.md")
	for i, page := range []gitshelf.History{newest, older, onPath} {
		if want := []string{second.After, first.After, first.After}[i]; len(page.Commits) != 1 || page.Commits[0].ID != want {
			t.Errorf("page %d: %+v, want %s", i, page, want)
		}
	}

	diff := get[gitshelf.Diff](t, s, app+"/diff?path=rules/a.md&from="+first.Before+"&to="+second.After)
	if len(diff.Paths) != 1 || !strings.Contains(diff.Patch, "+one") || strings.Contains(diff.Patch, "+two") {
		t.Errorf("diff: %+v", diff)
	}
}
