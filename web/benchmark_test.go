package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

// BenchmarkPages loads each page of a shelf with 2,000 documents and 3,000
// landings, in turn with the same page of a small, young one. first-ms is the
// first load, with nothing remembered. -short makes the shelf a tenth the size.
//
//	go test ./web -run '^$' -bench Pages -benchtime 20x
func BenchmarkPages(b *testing.B) {
	documents, landings := 2000, 3000
	if testing.Short() {
		documents, landings = documents/10, landings/10
	}
	large, small := grow(b, documents, landings), grow(b, 20, 20)
	for i, page := range large.pages() {
		baseline := small.pages()[i]
		b.Run(page.name, func(b *testing.B) {
			first := large.load(b, page.link)
			small.load(b, baseline.link)
			var spent, spentSmall time.Duration
			for b.Loop() {
				spent += large.load(b, page.link)
				spentSmall += small.load(b, baseline.link)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent.Seconds()*1000/float64(b.N), "ms/page")
			b.ReportMetric(spentSmall.Seconds()*1000/float64(b.N), "baseline-ms")
			b.ReportMetric(first.Seconds()*1000, "first-ms")
		})
	}
}

type grownShelf struct {
	*webtest.Server
	owner *webtest.Visitor
	// imported is the commit of every document, and last the latest.
	imported, last, conflict string
}

const (
	// oldDocument is written once, and busyDocument by every tenth landing.
	oldDocument, busyDocument = "index/0/0.md", "rules/busy.md"

	paragraph = "\n## Retries\n\nCallers time out under load and try again, so each [write](1.md) must be **idempotent**.\n\n" +
		"| Call | Safe |\n|---|---|\n| `Post` | no |\n\n```go\nif err := ledger.Post(ctx, entry); err != nil {\n\treturn err\n}\n```\n"
)

func grow(b *testing.B, documents, landings int) *grownShelf {
	s := &grownShelf{Server: webtest.Start(b, gitserver.Config{ConflictGrace: time.Millisecond})}
	s.owner = s.SignIn(s.Person("Ada", "acme", gitshelf.AccessAdmin))
	lessons := documents / 4
	request := gitshelf.CommitRequest{Message: "Map the services"}
	for n := range documents - lessons {
		request.Files = append(request.Files, file(fmt.Sprintf("index/%d/%d.md", n/100, n%100), fmt.Sprint("# Service ", n, "\n", strings.Repeat(paragraph, 10))))
	}
	s.imported = s.land(b, s.agent(b, "map"), request).After
	var agent *client.Client
	rules := make([]string, 200)
	for n := range landings {
		if n%20 == 0 {
			agent = s.agent(b, fmt.Sprint("demand-", n/20))
		}
		request.Files = []gitshelf.FileEdit{file(fmt.Sprintf("memory/%d.md", n%lessons), fmt.Sprint("# Lesson ", n, "\n", paragraph))}
		if n%10 == 0 {
			rules[n/10*7%len(rules)] = fmt.Sprint("- Rule ", n)
			request.Files = append(request.Files, file(busyDocument, "# Rules\n\n"+strings.Join(rules, "\n")+"\n"))
		}
		request.Message = fmt.Sprint("Record lesson ", n)
		s.last = s.land(b, agent, request).After
	}
	s.conflict = s.clash(b, agent)
	return s
}

func file(path, content string) gitshelf.FileEdit {
	return gitshelf.FileEdit{Path: path, Content: []byte(content)}
}

func (s *grownShelf) agent(b *testing.B, demand string) *client.Client {
	token, err := s.CreateToken(b.Context(), webtest.Project, gitshelf.TokenRequest{
		Demand: demand, Agent: "coder", Person: gitshelf.Person{Name: "Ada", Email: webtest.Email("Ada")},
		Access: gitshelf.AccessWrite, Paths: []string{"rules/", "index/", "memory/"},
	})
	if err != nil {
		b.Fatal(err)
	}
	api, err := client.New(client.Config{URL: s.Web.URL, Token: token.Token})
	if err != nil {
		b.Fatal(err)
	}
	return api
}

func (s *grownShelf) land(b *testing.B, agent *client.Client, request gitshelf.CommitRequest) gitshelf.Event {
	event, err := agent.Commit(b.Context(), webtest.Project, request)
	if err != nil {
		b.Fatal(err)
	}
	return event
}

// clash returns the attention item of a conflict.
func (s *grownShelf) clash(b *testing.B, agent *client.Client) string {
	request := gitshelf.CommitRequest{Message: "Clash", Base: s.imported, Files: []gitshelf.FileEdit{file(busyDocument, "# Other rules\n")}}
	if _, err := agent.Commit(b.Context(), webtest.Project, request); !errors.Is(err, gitshelf.ErrConflict) {
		b.Fatalf("got %v, want a conflict", err)
	}
	page, err := s.API.Events(b.Context(), webtest.Project, gitshelf.EventQuery{Type: gitshelf.EventAttentionRaised})
	if err != nil {
		b.Fatal(err)
	}
	return page.Events[0].Attention.ID
}

type namedPage struct{ name, link string }

func (s *grownShelf) pages() []namedPage {
	const p = webtest.Project
	url := s.URL
	return []namedPage{
		{"projects", url.Projects()}, {"new-project", url.NewProject()}, {"inbox", url.Inbox()},
		{"shelf", url.Project(p)}, {"folder", url.Tree(p, "", "memory")}, {"branches", url.Project(p, "branches")},
		{"document", url.Document(p, "", oldDocument)}, {"source", url.With(url.Document(p, "", oldDocument), "view", "source")},
		{"raw", url.Raw(p, "", oldDocument)}, {"editor", url.Edit(p, busyDocument)},
		{"history-all", url.History(p, "", "")}, {"history-old", url.History(p, "", oldDocument)}, {"history-busy", url.History(p, "", busyDocument)},
		{"blame-old", url.Blame(p, "", oldDocument)}, {"blame-busy", url.Blame(p, "", busyDocument)},
		{"commit", url.Commit(p, s.last)}, {"commit-large", url.Commit(p, s.imported)}, {"compare", url.With(url.Project(p, "compare"), "from", s.imported)},
		{"search", url.Search(p, "idempotent write")},
		{"timeline", url.Timeline(p)}, {"timeline-path", url.With(url.Timeline(p), "path", oldDocument)},
		{"timeline-common", url.With(url.Timeline(p), "path", "memory", "person", "Ada", "type", "push")},
		{"demands", url.Demands(p)}, {"demand", url.Demand(p, "demand-0")}, {"demand-large", url.Demand(p, "map")},
		{"close", url.Demand(p, "demand-0") + "/close"}, {"revert", url.Demand(p, "demand-0") + "/revert"}, {"lessons", url.Lessons(p)},
		{"attention", url.Attention(p)}, {"conflict", url.AttentionItem(p, s.conflict)},
		{"settings", url.Settings(p)}, {"members", url.Settings(p, "members")}, {"tokens", url.Settings(p, "tokens")},
		{"mirrors", url.Settings(p, "mirrors")}, {"webhooks", url.Settings(p, "webhooks")},
		{"organisation", url.Org("acme", "members")}, {"own-tokens", url.Account("tokens")}, {"own-keys", url.Account("keys")},
	}
}

func (s *grownShelf) load(b *testing.B, link string) time.Duration {
	start := time.Now()
	page := s.owner.Get(link)
	if page.Status != http.StatusOK {
		b.Fatalf("%s: status %d", link, page.Status)
	}
	return time.Since(start)
}
