package login

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestLogin_inABrowser(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	output := l.succeed(l.login(p.URL), "Logged in to "+p.URL+" as Test Developer <developer@example.com>")

	var opened []byte
	testbed.Eventually(t, "the browser opens", func() bool {
		opened, _ = os.ReadFile(filepath.Join(l.Home, "page"))
		return len(opened) > 0
	})
	expect.Contains(t, output, string(opened), "code_challenge_method=S256", "state=", "nonce=")
	info, err := os.Stat(l.loginsFile())
	expect.NoError(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the logins have mode %v", info.Mode())
	}

	l.Git("clone", "--quiet", p.CloneURL("acme/app"), ".")
	l.Save("memory/a.md", "# A\n")
	l.Git("push")
	pushes, err := p.admin.Events(t.Context(), "acme/app", gitshelf.EventQuery{Type: gitshelf.EventPush})
	expect.NoError(t, err)
	if by := pushes.Events[len(pushes.Events)-1].Actor.Person; by.Email != developer.Email {
		t.Errorf("the push is by %+v", by)
	}
	l.succeed(l.gitshelf("whoami"), p.URL, developer.Email, "engineering")
	expect.Lacks(t, output+l.Read("../.gitconfig")+l.Read(".git/config")+p.Log(), l.password())
}

func TestLogin_ignoresACallbackWithAnotherState(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	l.visit = func(page string) error {
		response, err := http.Get(parameter(t, page, "redirect_uri") + "?code=old&state=old")
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusBadRequest {
			return fmt.Errorf("an old tab got %s", response.Status)
		}
		return p.issuer.Approve(page, developer)
	}
	l.succeed(l.login(p.URL), "Logged in")
}

func TestLogin_byDevice(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	l.succeed(l.login(p.URL, "--device"), "confirm the code", "Logged in")
	l.Git("ls-remote", p.CloneURL("acme/app"))

	withoutBrowser := p.laptop()
	withoutBrowser.succeed(with(withoutBrowser.login(p.CloneURL("acme/app")), "BROWSER=", "SSH_CONNECTION=1"), "confirm the code", "Logged in to "+p.URL+" as")
	withoutBrowser.Git("ls-remote", p.CloneURL("acme/app"))
}

func TestLogin_thatFailsSavesNothing(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	config := l.Read("../.gitconfig")

	l.visit = func(page string) error { return p.issuer.DenyDevice(parameter(t, page, "user_code")) }
	l.fail(l.login(p.URL, "--device"), "access_denied", "fix: run gitshelf login "+p.URL)
	l.visit = func(page string) error {
		return p.issuer.Approve(parameter(t, page, "redirect_uri")+"?error=access_denied&state="+parameter(t, page, "state"), developer)
	}
	l.fail(l.login(p.URL), "access_denied")
	expect.Lacks(t, l.fail(fed(l.login(p.URL, "--with-token"), "gsp_mistyped"), "fix: "), "mistyped")
	l.fail(fed(l.login(p.URL, "--with-token"), "\n"), "standard input is empty")
	l.fail(with(l.login(p.URL), "GITSHELF_CA_FILE="), "GITSHELF_CA_FILE")
	l.fail(l.login(), "URL is missing")
	p.issuer.Down()
	l.fail(l.login(p.URL), "read the settings of the issuer", "--with-token")

	l.succeed(l.gitshelf("login", "list"), "No logins")
	if after := l.Read("../.gitconfig"); after != config {
		t.Errorf("git's config became:\n%s", after)
	}
}

func TestLogin_withAPastedToken(t *testing.T) {
	t.Parallel()
	p := startPlatform(t, false)
	l, token := p.laptop(), p.personalToken(developer.Email)
	l.fail(l.login(p.URL), "has no identity provider", "gitshelf login "+p.URL+" --with-token")
	expect.Lacks(t, l.succeed(fed(l.login(p.URL, "--with-token", "--json"), "\uFEFF"+token.Token+"\r\n"), `"email":"developer@example.com"`), token.Token)

	l.Git("clone", "--quiet", p.CloneURL("acme/app"), ".")
	l.Save("memory/a.md", "# A\n")
	l.Git("push")

	l.succeed(l.gitshelf("person", "token", "revoke", token.ID))
	for range 2 { // git meets the refusal first, and then the helper knows of it
		l.Refused("fix: run gitshelf login "+p.URL, "fetch")
	}
	l.fail(l.gitshelf("whoami"), "fix: run gitshelf login "+p.URL)
}

func TestLogin_overPlainHTTP(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Options{})
	l := &laptop{Repo: testbed.NewRepo(t), t: t, issuer: oidctest.Start(t)}
	// This reaches the test's own server, under an address that is not loopback's.
	exposed := strings.Replace(server.URL, "127.0.0.1", "0.0.0.0", 1)
	l.fail(fed(l.login(exposed, "--with-token"), testbed.AdminToken), "not encrypted", "--allow-http")
	l.succeed(fed(l.login(exposed, "--with-token", "--allow-http"), testbed.AdminToken), "Logged in")
}

func parameter(t *testing.T, page, name string) string {
	address, err := url.Parse(page)
	expect.NoError(t, err)
	return address.Query().Get(name)
}
