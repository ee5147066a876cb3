package cockpit

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// terminal has the real program, and a token for this server.
func (s *server) terminal(token string) *testbed.Repo {
	s.t.Helper()
	cli := testbed.NewRepo(s.t)
	cli.Env = append(cli.Env, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+token)
	return cli
}

func TestCommand_printsALinkThatSignsItsUserIn(t *testing.T) {
	s := start(t, gitserver.Config{PublicURL: "/git"})
	b := s.visit()
	b.open("/-/sign-in")
	// The link alone is on stdout, for a script to open.
	link := strings.TrimSuffix(s.terminal(s.person(people[0], project, gitshelf.AccessRead)).Shell(b.text("main .command")+" 2>/dev/null"), "\n")
	var admins gitshelf.CockpitLink
	expect.NoError(t, json.Unmarshal([]byte(s.terminal(testbed.AdminToken).Shell("gitshelf cockpit --json 2>/dev/null")), &admins))
	for link, want := range map[string]string{link: people[0], admins.URL: "Admin"} {
		b.open(strings.TrimPrefix(link, s.URL))
		b.follow("#link button")
		if who := b.text(".viewer"); who != want {
			t.Errorf("signed in as %q, want %q", who, want)
		}
	}
	b.open(strings.TrimPrefix(link, s.URL))
	b.followTo(http.StatusUnauthorized, "#link button")

	said, err := s.terminal(s.agent(people[0], "fix-login", "coder")).Command("gitshelf", "cockpit").CombinedOutput()
	if err == nil || !strings.Contains(string(said), "is for people") {
		t.Errorf("a demand's token got %v: %s", err, said)
	}
}

func TestEmptyPages_giveCommandsThatWork(t *testing.T) {
	s := start(t, gitserver.Config{})
	expect.Value(s.API.AddPerson(t.Context(), gitshelf.AccountRequest{Name: people[0], Email: "ada@example.com"}))(t)
	b, cli := s.signIn(testbed.AdminToken), s.terminal(testbed.AdminToken)
	for _, page := range []string{"/-/account/tokens", "/-/o/acme/tokens", home + "/settings/members", home + "/settings/tokens", home + "/timeline?person=nobody", home + "/search"} {
		b.open(page)
		cli.Shell(eval[[]string](b, `[...document.querySelectorAll(".empty [data-copy]")].map(button => button.dataset.copy)`)...)
	}
}
