// Package secrets tests, against the real server, that a shelf stores no credential.
package secrets

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	token, otherToken = secrettest.GitHubToken(1), secrettest.GitHubToken(2)
	note              = "# Deploying\n\nUse " + token + " for it.\n"
)

// shelf is one project, with an agent's checkout in which an admin can also run gitshelf.
type shelf struct {
	*testbed.Server
	t     *testing.T
	name  string
	agent *testbed.Repo
}

func newShelf(t *testing.T, server *testbed.Server, name string) shelf {
	s := shelf{Server: server.For(t), t: t, name: name}
	s.Create(name, gitshelf.KindShelf)
	s.agent = s.Clone(name, s.Mint(name, gitshelf.TokenRequest{Demand: "work"}).Token)
	s.agent.Env = append(s.agent.Env, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	return s
}

func start(t *testing.T) shelf {
	t.Parallel()
	return newShelf(t, testbed.Start(t, testbed.Options{}), "acme/app")
}

// refused runs git, and checks that it neither wrote anything nor printed the value.
func (s shelf) refused(says string, args ...string) string {
	s.t.Helper()
	before := len(s.Events(s.name, ""))
	output := s.agent.Refused(says, args...)
	if after := len(s.Events(s.name, "")); after != before {
		s.t.Errorf("a refused push made %d events", after-before)
	}
	s.lacksToken("what was printed", output+s.Log())
	return output
}

func (s shelf) lacksToken(what, text string) {
	s.t.Helper()
	if strings.Contains(text, token[4:]) {
		s.t.Errorf("the token is in %s", what)
	}
}

// objects is all that the server's copy holds, whether or not a ref reaches it.
func (s shelf) objects() string {
	project, err := s.API.Project(s.t.Context(), s.name)
	if err != nil {
		s.t.Fatal(err)
	}
	return s.agent.Git("--git-dir", s.DataDir+"/repos/"+project.UID+".git", "cat-file", "--batch-all-objects", "--batch")
}
