package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const (
	dayRules         = 5
	lessonsPerDemand = 4
	savedBytes       = 32 << 10
)

// daySteps are a sandbox's life. Each returns how long it waited for its command.
var daySteps = []struct {
	name string
	run  func(*daySandbox) time.Duration
}{
	{"Clone", (*daySandbox).clone}, {"Brief", (*daySandbox).brief}, {"Search", (*daySandbox).search},
	{"Save", (*daySandbox).save}, {"Push", (*daySandbox).push}, {"Pull", (*daySandbox).pull},
}

func lessonPath(n int) string { return fmt.Sprintf("memory/lesson-%x.md", uint32(n)*2654435761) }

// subjects are three of forty words that the vocabulary lacks. Its own are in every
// document, whereas a query of these matches about a fifth of a shelf.
func subjects(seed int) string {
	random := mathrand.New(mathrand.NewPCG(uint64(seed), 1))
	return fmt.Sprintf("module%d module%d module%d", random.IntN(40), random.IntN(40), random.IntN(40))
}

func shortDocument(seed int) string { return document(seed)[:970] + " " + subjects(seed) + "\n" }

// fillDayShelf makes a shelf with rules, one folder of lessons and a folder for each earlier demand.
func fillDayShelf(t testing.TB, server *testbed.Server, number, lessons int) (name string) {
	name = fmt.Sprint("acme/app-", number)
	server.Create(name, gitshelf.KindShelf)
	request := gitshelf.CommitRequest{Message: "Write the documents"}
	add := func(path string) {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: path, Content: []byte(shortDocument(number<<20 + len(request.Files)))})
	}
	for n := range dayRules {
		add(fmt.Sprintf("rules/rule-%d.md", n))
	}
	for n := range lessons {
		add(lessonPath(n))
		if n%lessonsPerDemand == 0 {
			add(fmt.Sprintf("demand/earlier-%d/plan.md", n))
		}
	}
	_, err := server.API.Commit(t.Context(), name, request)
	check(t, err)
	return name
}

// daySandbox makes the requests of a sandbox, with a demand and a token of its own.
type daySandbox struct {
	t       testing.TB
	server  *testbed.Server
	number  int
	project string

	// busy is held for each step.
	busy sync.Mutex
	repo *testbed.Repo
	// helper sends requests as gitshelf-sandbox does, through git.
	helper api.Project
}

func (s *daySandbox) demand() string { return fmt.Sprint("ticket-", s.number) }

func (s *daySandbox) query() string { return subjects(s.number) }

func (s *daySandbox) timeGit(args ...string) time.Duration {
	start := time.Now()
	s.repo.Git(args...)
	return time.Since(start)
}

// timeRequest fails unless the answer has the wanted text.
func (s *daySandbox) timeRequest(request api.Request, wanted string) time.Duration {
	start := time.Now()
	answer, err := api.Call[json.RawMessage](s.t.Context(), s.helper, request)
	spent := time.Since(start)
	if check(s.t, err); !strings.Contains(string(answer), wanted) {
		s.t.Fatalf("the answer to %s lacks %q: %.500s", request.Path, wanted, answer)
	}
	return spent
}

func (s *daySandbox) clone() time.Duration {
	token := s.server.Mint(s.project, gitshelf.TokenRequest{Demand: s.demand(), Title: s.query(), Person: testbed.Person}).Token
	s.repo = peer{authorization: func(string) string { return "Bearer " + token }}.home(s.t, s.demand())
	s.helper = api.Project{Git: worktree.Git{Dir: "/"}.With(s.repo.Env...), Server: s.server.URL, Name: s.project}
	spent := s.timeGit("clone", "--quiet", "--no-checkout", s.server.CloneURL(s.project), ".")
	s.repo.Git("read-tree", "HEAD")
	return spent
}

func (s *daySandbox) brief() time.Duration {
	request := api.Request{Method: http.MethodPost, Path: "/demands/" + s.demand() + "/brief"}
	return s.timeRequest(api.WithJSON(request, wire.BriefRequest{Budget: wire.DefaultBudget, Checkout: &wire.Checkout{}}), "rules/rule-0.md")
}

func (s *daySandbox) search() time.Duration {
	call := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": {"name": "search", "arguments": {"query": %q}, "_meta": {%q: {}}}}`, s.query(), wire.CheckoutKey)
	return s.timeRequest(api.WithJSON(api.Request{Method: http.MethodPost, Path: "/mcp"}, json.RawMessage(call)), "memory/lesson-")
}

// save sends noise for the packed work, which the server does not look into.
func (s *daySandbox) save() time.Duration {
	head := wire.SaveRequest{Key: rand.Text(), Sandbox: s.demand(), SandboxUID: s.demand(), Version: rand.Text(), HoldsWork: true}
	var body bytes.Buffer
	check(s.t, json.NewEncoder(&body).Encode(head))
	_, err := io.CopyN(&body, rand.Reader, savedBytes)
	check(s.t, err)
	return s.timeRequest(api.Request{Method: http.MethodPut, Path: "/saves/" + s.demand(), Body: &body, Size: int64(body.Len())}, head.Version)
}

// push does not pull first, as an agent need not.
func (s *daySandbox) push() time.Duration {
	const firstOfTheDay = 1 << 19
	paths := []string{lessonPath(firstOfTheDay + s.number), "demand/" + s.demand() + "/plan.md"}
	for i, path := range paths {
		s.repo.Write(path, shortDocument(firstOfTheDay+2*s.number+i))
	}
	s.repo.Git(append([]string{"update-index", "--add"}, paths...)...)
	s.repo.Git("commit", "--quiet", "--untracked-files=no", "--message", "Leave a lesson")
	return s.timeGit("push", "--quiet", "origin", "HEAD:main")
}

// pull is the part of one that the server has a share in.
func (s *daySandbox) pull() time.Duration {
	spent := s.timeGit("fetch", "--quiet")
	check(s.t, os.RemoveAll(s.repo.Dir))
	return spent
}
