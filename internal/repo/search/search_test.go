package search_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/repo/search"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

type shelf struct {
	*servertest.Server
	t       *testing.T
	api     *client.Client
	dataDir string
}

// files maps paths to their content. "" deletes one.
type files map[string]string

func start(t *testing.T, initial files) shelf {
	t.Parallel()
	s := shelf{t: t, dataDir: t.TempDir()}
	s.Server = servertest.Start(t, gitserver.Config{DataDir: s.dataDir})
	var err error
	if s.api, err = client.New(client.Config{URL: s.Web.URL, Token: servertest.Admin}); err != nil {
		t.Fatal(err)
	}
	s.land(initial)
	return s
}

func (s shelf) land(changed files) gitshelf.Event {
	s.t.Helper()
	request := gitshelf.CommitRequest{Message: "Write"}
	for path, content := range changed {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: path, Content: []byte(content), Delete: content == ""})
	}
	event, err := s.api.Commit(s.t.Context(), servertest.Project, request)
	if err != nil {
		s.t.Fatal(err)
	}
	return event
}

func (s shelf) search(query gitshelf.SearchQuery) gitshelf.SearchResult {
	s.t.Helper()
	result, err := s.api.Search(s.t.Context(), servertest.Project, query)
	if err != nil {
		s.t.Fatalf("search for %q: %v", query.Text, err)
	}
	return result
}

func (s shelf) finds(text string, want ...string) gitshelf.SearchResult {
	s.t.Helper()
	result := s.search(gitshelf.SearchQuery{Text: text})
	if got := paths(result); !slices.Equal(got, want) {
		s.t.Errorf("%q finds %q, want %q", text, got, want)
	}
	return result
}

func paths(result gitshelf.SearchResult) (found []string) {
	for _, hit := range result.Hits {
		found = append(found, hit.Path)
	}
	return found
}

func bracketed(hit gitshelf.SearchHit) (text string) {
	for _, part := range hit.Snippet {
		if part.Match {
			part.Text = "[" + part.Text + "]"
		}
		text += part.Text
	}
	return text
}

func TestSearch_ranksAndUnderstandsQueries(t *testing.T) {
	s := start(t, files{
		"memory/a.md":       "# Deploys\n\nA backoff helps now and then. The reset of a connection is rare.\n",
		"memory/b.md":       "# Backoff\n\nWe retried after a connection reset, in the Café.\n",
		"memory/zh.md":      "# 备注\n\n数据库迁移失败了。\n",
		"memory/wide.md":    "\xff\xfeo\x00k\x00a\x00p\x00i\x00",
		"index/giraffe.png": "\x89PNG\x00 zebra",
	})
	s.finds("BACKOFF", "memory/b.md", "memory/a.md")
	s.finds("retrying backoff", "memory/b.md", "memory/a.md")
	s.finds(`deploys "connection reset"`, "memory/b.md")
	s.finds(`"connection reset"`, "memory/b.md")
	s.finds("“connection reset”", "memory/b.md")
	s.finds("cafe", "memory/b.md")
	s.finds("Cafe\u0301", "memory/b.md")
	s.finds("depl*", "memory/a.md")
	s.finds("okapi", "memory/wide.md")
	s.finds("giraffe", "index/giraffe.png")
	s.finds("zebra")
	s.finds("移迁")
	if hits := s.finds("迁移", "memory/zh.md").Hits; len(hits) == 1 && bracketed(hits[0]) != "数据库[迁移]失败了。" {
		t.Errorf("the snippet is %q", bracketed(hits[0]))
	}
	if !s.finds("the rare unicorn", "memory/a.md").Partial || s.finds("rare", "memory/a.md").Partial {
		t.Error("only a result without all the words is partial")
	}
	for _, syntax := range []string{`rare"`, "-rare", "(rare", "^rare", "rare\x00", "rare\xff", "{rare}:", "rare ' ;", "rare " + strings.Repeat("é", 900)} {
		s.finds(syntax, "memory/a.md")
	}
}

func TestSearch_answersQuestions(t *testing.T) {
	filler := strings.Repeat("Some other matter is told here at length. ", 40) + "\n\n"
	s := start(t, files{
		"index/mcp.md":      "# Build an MCP server\n\nStart from the template.\n",
		"index/chatter.md":  "# Chatter\n\nHow do I know? I build an index, and a server has MCP.\n",
		"memory/apart.md":   "# Notes A\n\nThe otter.\n\n" + filler + "A ledger.\n\n" + filler,
		"memory/nearby.md":  "# Notes B\n\n" + filler + "The otter. A ledger.\n\n" + filler,
		"memory/quokka.md":  "A marsupial.\n",
		"memory/mention.md": "# quokka.md\n\nSee quokka.md and quokka.md.\n",
	})
	if result := s.search(gitshelf.SearchQuery{Text: "How do I build an MCP server?"}); paths(result)[0] != "index/mcp.md" || result.Partial {
		t.Errorf("the question finds %+v", result)
	}
	s.finds("what is the ledger of an otter", "memory/nearby.md", "memory/apart.md")
	s.finds("quokka.md", "memory/quokka.md", "memory/mention.md")
	s.finds("memory/quokka.md", "memory/quokka.md")
	s.finds("I", "index/chatter.md")
}

func TestSearch_knowsOtherSpellings(t *testing.T) {
	s := start(t, files{
		"rules/postgresql.mdc": "Vacuum often.\n", "index/RetryPolicy.md": "Needs authentication.\n",
		"index/1.md": "We use C.\n", "index/2.md": "We use C++17.\n", "index/3.md": "We use C#.\n", "index/csharp.md": "Sealed.\n",
		"index/java.md": "Sealed.\n", "index/javascript.md": "Sealed.\n",
		"memory/ko.md": "데이터베이스를 옮겼다.\n", "memory/zh.md": "数据库迁移失败了。\n",
		"memory/12.md": "Seen in PAY-12.\n", "memory/13.md": "Seen in PAY-13.\n",
	})
	s.finds("postgres", "rules/postgresql.mdc")
	s.finds("auth", "index/RetryPolicy.md")
	s.finds("policy", "index/RetryPolicy.md")
	s.finds("java", "index/java.md")
	s.finds("C", "index/1.md")
	s.finds("c#", "index/csharp.md", "index/3.md")
	if hits := s.finds("(C++)?", "index/2.md").Hits; len(hits) == 1 && bracketed(hits[0]) != "We use [C++]17." {
		t.Errorf("the snippet is %q", bracketed(hits[0]))
	}
	for _, korean := range []string{"데이터베이스", "데이터베이스가", "데이터베이스에서는"} {
		s.finds(korean, "memory/ko.md")
	}
	s.finds("为什么数据库迁移会失败？", "memory/zh.md")
	s.finds("PAY-12", "memory/12.md")
}

func TestSearch_passagesArePlainText(t *testing.T) {
	s := start(t, files{"memory/a.md": "---\ntags: [hidden]\n---\n# T\n\n## Setup\n\n- **Feed** the [tapir](https://example.com/zoo) `a*b`\n\n| x | y |\n|---|---|\n"})
	for query, want := range map[string]string{"tapir": "Setup: Feed the [tapir] a*b x, y;", "zoo hidden": "Setup: Feed the tapir a*b x, y;"} {
		if hits := s.finds(query, "memory/a.md").Hits; len(hits) == 1 && bracketed(hits[0]) != want {
			t.Errorf("the snippet for %q is %q", query, bracketed(hits[0]))
		}
	}
}

func TestSearch_runsBesidePushesAndOtherSearches(t *testing.T) {
	s := start(t, files{"memory/0.md": "ibex\n"})
	var searchers sync.WaitGroup
	for range 4 {
		searchers.Go(func() {
			for seen := 0; seen < 6; {
				result, err := s.api.Search(t.Context(), servertest.Project, gitshelf.SearchQuery{Text: "ibex"})
				if err != nil || result.Total < seen {
					t.Errorf("after %d hits: %d, %v", seen, result.Total, err)
					return
				}
				seen = result.Total
			}
		})
	}
	for n := 1; n < 6; n++ {
		s.land(files{fmt.Sprintf("memory/%d.md", n): "ibex\n"})
	}
	searchers.Wait()
}

func TestSearch_aBeginningNeedNotBeAStem(t *testing.T) {
	many := "zone"
	for i := range 100 {
		many += fmt.Sprint(" zo", i)
	}
	s := start(t, files{
		"memory/a.md": "The deployment needs authentication.\n", "memory/b.md": "A payment in the café.\n", "memory/c.md": "It was a pain.\n",
		"memory/many.md": many, "memory/zoo.md": "A zoo.\n",
	})
	s.finds("deploy* authentication", "memory/a.md")
	s.finds(`"needs authenticat"*`, "memory/a.md")
	s.finds("pay*", "memory/b.md")
	s.finds("café*", "memory/b.md")
	s.finds("zo*", "memory/zoo.md", "memory/many.md")
	if hits := s.finds("authenticat*", "memory/a.md").Hits; len(hits) == 1 && !strings.Contains(bracketed(hits[0]), "[authentication]") {
		t.Errorf("the snippet is %q", bracketed(hits[0]))
	}
	s.land(files{"memory/a.md": "", "memory/c.md": "It is deployable.\n"})
	s.finds("deploy*", "memory/c.md")
	s.finds("authenticat*")
}

func TestSearch_followsEachPush(t *testing.T) {
	s := start(t, files{"memory/a.md": "aardvark\n", "memory/b.md": "badger\n"})
	s.finds("aardvark", "memory/a.md")
	event := s.land(files{"memory/a.md": "antelope\n", "memory/b.md": "", "index/deep/c.md": "badger\n"})
	s.finds("aardvark")
	s.finds("badger", "index/deep/c.md")
	if result := s.finds("antelope", "memory/a.md"); result.Commit != event.After {
		t.Errorf("it searched %s, not %s", result.Commit, event.After)
	}

	indexes, _ := filepath.Glob(filepath.Join(s.dataDir, "repos", "*", search.FileName))
	if len(indexes) != 1 {
		t.Fatalf("the indexes are %q", indexes)
	}
	if err := os.WriteFile(indexes[0], []byte(strings.Repeat("damage", 1000)), 0o600); err != nil {
		t.Fatal(err)
	}
	s.finds("antelope", "memory/a.md")
}

func TestSearch_pagesWithinAFolder(t *testing.T) {
	s := start(t, files{"memory/x/1.md": "yak\n", "memory/x/2.md": "yak\n", "memory/x/3.md": "yak\n", "memory/xy/4.md": "yak\n"})
	for offset, want := range map[int][]string{0: {"memory/x/1.md", "memory/x/2.md"}, 2: {"memory/x/3.md"}, 9: nil} {
		result := s.search(gitshelf.SearchQuery{Text: "yak", Path: "memory/x/", Offset: offset, Limit: 2})
		if !slices.Equal(paths(result), want) || result.Total != 3 {
			t.Errorf("from %d it gives %q of %d", offset, paths(result), result.Total)
		}
	}
}

func TestSearch_snippetsAreShortAndShowTheMost(t *testing.T) {
	filler := strings.Repeat("lorem ipsum ", 100)
	s := start(t, files{
		"memory/a.md":    "walrus " + filler + "a \x02walrus\x03 with\ntusks " + filler,
		"memory/echo.md": strings.Repeat("echo ", 50_000) + strings.Repeat("é", 9000) + " narwhal " + strings.Repeat("é", 9000),
	})
	for query, want := range map[string]string{"walrus tusks": "ipsum a [walrus] with [tusks] lorem", "echo": "[echo] [echo]", "narwhal": "…[narwhal] é"} {
		got := bracketed(s.search(gitshelf.SearchQuery{Text: query}).Hits[0])
		if !strings.Contains(got, want) || !strings.HasSuffix(got, "…") || len(got) > 400 || strings.ContainsRune(got, '\ufffd') {
			t.Errorf("the snippet for %q is %q", query, got)
		}
	}
}

func TestSearch_refusals(t *testing.T) {
	s := start(t, files{"memory/a.md": "a\n"})
	if _, err := s.api.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: "acme/plain", Kind: gitshelf.KindPlain}); err != nil {
		t.Fatal(err)
	}
	searching := func(project, text string) error {
		_, err := s.api.Search(t.Context(), project, gitshelf.SearchQuery{Text: text})
		return err
	}
	briefing := func(demand string, budget int) error {
		_, err := s.api.Brief(t.Context(), servertest.Project, demand, gitshelf.BriefRequest{Budget: budget})
		return err
	}
	for want, err := range map[string]error{
		"has no word":    searching(servertest.Project, `"" * ->`),
		"over the limit": searching(servertest.Project, strings.Repeat("a ", 3000)),
		"plain project":  searching("acme/plain", "a"),
		"budget of 100 ": briefing("a", 100),
		"no demand id":   briefing("a b", 0),
	} {
		if !errors.Is(err, gitshelf.ErrInvalid) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}
