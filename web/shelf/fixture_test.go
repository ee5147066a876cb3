package shelf_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

const (
	shelf = webtest.Project
	plain = "acme/code"
)

// fixture is a server with a shelf and a plain project, and a person who may write to both.
type fixture struct {
	*webtest.Server
	t   *testing.T
	ada *webtest.Visitor
}

func start(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Server: webtest.Start(t, gitserver.Config{PublicURL: "/git"}), t: t}
	_, err := f.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: plain, Kind: gitshelf.KindPlain})
	f.check(err)
	f.ada = f.SignIn(f.Person("Ada", "acme", gitshelf.AccessWrite))
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) get(link string) *webtest.Page {
	f.t.Helper()
	return f.ada.Get(link).Want(http.StatusOK)
}

// follow opens the first link that the selector picks.
func (f *fixture) follow(page *webtest.Page, selector string) *webtest.Page {
	f.t.Helper()
	link, ok := page.Find(selector).Attr("href")
	if !ok {
		f.t.Fatalf("%s has no link %s: %s", page.Link, selector, page.Text("main"))
	}
	return f.get(link)
}

// agent returns a token of a demand, in a person's name.
func (f *fixture) agent(person, demand string) string {
	f.t.Helper()
	token, err := f.CreateToken(f.t.Context(), shelf, gitshelf.TokenRequest{
		Demand: demand, Agent: "coder", Person: gitshelf.Person{Name: person, Email: webtest.Email(person)}, Access: gitshelf.AccessWrite,
	})
	f.check(err)
	return token.Token
}

// change is a commit of files, given as path and content in turn.
func change(message string, files ...string) gitshelf.CommitRequest {
	request := gitshelf.CommitRequest{Message: message}
	for i := 0; i < len(files); i += 2 {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: files[i], Content: []byte(files[i+1])})
	}
	return request
}

func (f *fixture) try(token, project string, request gitshelf.CommitRequest) (gitshelf.Event, error) {
	api, err := client.New(client.Config{URL: f.Web.URL + f.URL.Prefix, Token: token})
	f.check(err)
	return api.Commit(f.t.Context(), project, request)
}

func (f *fixture) commit(token, project string, request gitshelf.CommitRequest) gitshelf.Event {
	f.t.Helper()
	event, err := f.try(token, project, request)
	f.check(err)
	return event
}

func (f *fixture) wantFile(project, ref, path, want string) {
	f.t.Helper()
	if got := f.get(f.URL.Raw(project, ref, path)).Body; got != want {
		f.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func (f *fixture) want(page *webtest.Page, selector, want string) {
	f.t.Helper()
	var texts []string
	for _, found := range page.Find(selector).EachIter() {
		texts = append(texts, strings.Join(strings.Fields(found.Text()), " "))
	}
	if got := strings.Join(texts, "|"); got != want {
		f.t.Errorf("%s: %s shows %q, want %q", page.Link, selector, got, want)
	}
}

func (f *fixture) wantCount(page *webtest.Page, selector string, want int) {
	f.t.Helper()
	if got := page.Find(selector).Length(); got != want {
		f.t.Errorf("%s has %d of %s, want %d", page.Link, got, selector, want)
	}
}

// checkout is a real git's clone, whose author is Mallory.
type checkout struct {
	f          *fixture
	dir, token string
}

func (f *fixture) clone(project, token string) checkout {
	f.t.Helper()
	c := checkout{f, f.t.TempDir(), token}
	c.git("clone", f.Web.URL+f.URL.Prefix+"/"+project+".git", ".")
	return c
}

func (c checkout) git(args ...string) string {
	c.f.t.Helper()
	command := exec.CommandContext(c.f.t.Context(), "git", args...)
	command.Dir = c.dir
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + filepath.Join(c.dir, ".git", "global"),
		"GIT_AUTHOR_NAME=Mallory", "GIT_COMMITTER_NAME=Mallory", "EMAIL=mallory@example.com",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Bearer " + c.token,
	}
	output, err := command.CombinedOutput()
	if err != nil {
		c.f.t.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (c checkout) save(message, path, content string) {
	c.f.t.Helper()
	c.f.check(os.WriteFile(filepath.Join(c.dir, path), []byte(content), 0o600))
	c.git("add", ".")
	c.git("commit", "-m", message)
}
