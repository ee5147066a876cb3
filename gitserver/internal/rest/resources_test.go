package rest_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

const projects = wire.Prefix + "/projects"

func get[Body any](t *testing.T, s *servertest.Server, path string) Body {
	t.Helper()
	return servertest.Decode[Body](t, s.Do(t, admin, "GET", path, ""), http.StatusOK)
}

func TestProjects_lifeCycle(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	const body = `{"name": "acme/code", "kind": "plain"}`
	asCurl := s.Request(t, admin, "POST", projects, strings.NewReader(body))
	asCurl.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	created := servertest.Decode[gitshelf.Project](t, s.Send(t, asCurl), http.StatusCreated)
	again := servertest.Decode[gitshelf.Project](t, s.Do(t, admin, "POST", projects, body), http.StatusOK)
	if created.Kind != gitshelf.KindPlain || created.CloneURL != s.Web.URL+"/acme/code.git" || again.UID != created.UID {
		t.Errorf("created %+v, then %+v", created, again)
	}

	first := get[wire.ProjectList](t, s, projects+"?limit=1")
	second := get[wire.ProjectList](t, s, projects+"?limit=1&after="+url.QueryEscape(first.Next))
	if len(first.Projects) != 1 || len(second.Projects) != 1 || second.Projects[0].Name != "acme/code" {
		t.Errorf("pages: %+v, %+v", first, second)
	}

	s.Do(t, admin, "PATCH", app, `{"authors": "flag"}`)
	if got := get[gitshelf.Project](t, s, app).Authors; got != gitshelf.AuthorsFlag {
		t.Errorf("authors is %q", got)
	}

	s.Do(t, admin, "DELETE", projects+"/acme/code", "")
	servertest.Problem(t, s.Do(t, admin, "GET", projects+"/acme/code", ""), http.StatusNotFound)
	if deleted := get[wire.ProjectList](t, s, projects+"?deleted=true").Projects; len(deleted) != 1 || deleted[0].UID != created.UID {
		t.Errorf("deleted: %+v", deleted)
	}
	s.Do(t, admin, "POST", projects+"/acme/code/undelete", `{"as": "acme/old"}`)
	if got := get[gitshelf.Project](t, s, projects+"/acme/old"); got.UID != created.UID {
		t.Errorf("restored %+v", got)
	}
}

func TestTokens_lifeCycle(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	s.Mint(t, servertest.Project, "other", gitshelf.AccessRead)
	issued := servertest.Decode[gitshelf.IssuedToken](t, s.Do(t, admin, "POST", app+"/tokens",
		`{"demand": "fix", "access": "write", "ttl": "2h", "agent": "t1", "paths": ["memory/"],
		  "person": {"name": "Your Name", "email": "you@example.com"}}`), http.StatusCreated)

	who := servertest.Decode[gitshelf.Identity](t, s.Do(t, issued.Token, "GET", wire.Prefix+"/whoami", ""), http.StatusOK)
	want := gitshelf.Actor{Person: gitshelf.Person{Name: "Your Name", Email: "you@example.com"}, Demand: "fix", Agent: "t1", Token: issued.ID}
	if who.Actor != want || who.Access != gitshelf.AccessWrite || len(who.Paths) != 1 || time.Until(who.ExpiresAt) < time.Hour {
		t.Errorf("whoami: %+v", who)
	}

	s.Do(t, admin, "DELETE", app+"/tokens/"+issued.ID, "")
	for query, count := range map[string]int{"": 1, "?all=true": 2, "?demand=fix": 0, "?demand=fix&all=true": 1} {
		if got := get[wire.TokenList](t, s, app+"/tokens"+query).Tokens; len(got) != count {
			t.Errorf("tokens%s: %+v", query, got)
		}
	}
}

func TestDemands_showPushesAndLessons(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	token := s.Mint(t, servertest.Project, "fix", gitshelf.AccessWrite).Token
	s.Do(t, token, "POST", app+"/commits", `{"message": "Learn", "files": [{"path": "memory/a.md", "content": "# A"}]}`)
	if view := get[gitshelf.DemandView](t, s, app+"/demands/fix"); len(view.Pushes) != 1 || len(view.Lessons) != 1 || !view.LeftLesson {
		t.Errorf("view: %+v", view)
	}
	s.Do(t, admin, "POST", app+"/demands/fix/close", "")
	if demands := get[wire.DemandList](t, s, app+"/demands").Demands; len(demands) != 1 || demands[0].State != gitshelf.DemandClosed {
		t.Errorf("demands: %+v", demands)
	}
}

func TestEvents_pagesAndFilters(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	s.Mint(t, servertest.Project, "fix", gitshelf.AccessRead)
	s.Write(t, "rules/a.md", "a")
	for query, want := range map[string][]int64{"": {1, 2, 3}, "?after=1&limit=1": {2}, "?type=push": {3}, "?demand=fix": {2}} {
		var got []int64
		for _, event := range get[gitshelf.EventPage](t, s, app+"/events"+query).Events {
			got = append(got, event.Seq)
		}
		if !slices.Equal(got, want) {
			t.Errorf("events%s: %v, want %v", query, got, want)
		}
	}
}

func TestCommit_conflictNamesItsPaths(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	base := s.Write(t, "memory/a.md", "one\n").After
	s.Write(t, "memory/a.md", "two\n")
	token := s.Mint(t, servertest.Project, "fix", gitshelf.AccessWrite).Token
	body := fmt.Sprintf(`{"message": "m", "base": %q, "files": [{"path": "memory/a.md", "content": "three\n"}]}`, base)
	problem := servertest.Problem(t, s.Do(t, token, "POST", app+"/commits", body), http.StatusConflict)
	if !slices.Equal(problem.Paths, []string{"memory/a.md"}) {
		t.Errorf("paths: %v", problem.Paths)
	}
	for query, count := range map[string]int{"": 1, "?state=pending": 1, "?state=open": 0} {
		if got := get[wire.AttentionList](t, s, app+"/attention"+query).Items; len(got) != count {
			t.Errorf("attention%s: %+v", query, got)
		}
	}
}

func TestLists_emptyOnesAreArrays(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	s.Do(t, admin, "POST", projects, `{"name": "acme/empty", "kind": "plain"}`)
	s.Mint(t, servertest.Project, "idle", gitshelf.AccessRead)
	for path, member := range map[string]string{
		projects + "?deleted=true":       "projects",
		projects + "/acme/empty/tokens":  "tokens",
		projects + "/acme/empty/demands": "demands",
		projects + "/acme/empty/refs":    "refs",
		app + "/demands/idle":            "pushes",
		app + "/attention":               "items",
		app + "/events?type=push":        "events",
		app + "/commits?path=nothing":    "commits",
		app + "/diff?from=main&to=main":  "paths",
	} {
		if body := s.Do(t, admin, "GET", path, "").Body; !strings.Contains(body, `"`+member+`":[]`) || strings.Contains(body, "null") {
			t.Errorf("%s: %s", path, body)
		}
	}
}
