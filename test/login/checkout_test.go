package login

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestClone_asAPerson(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	l.Git("config", "--global", "user.email", "at-home@example.com")
	l.succeed(l.login(p.URL))
	l.succeed(l.gitshelf("clone", "acme/app", "."), "as Test Developer")
	l.Save("memory/a.md", "# A\n")
	l.expire()
	l.Git("push")
	expect.Contains(t, l.Git("log", "-1", "--format=%an <%ae>"), "Test Developer <developer@example.com>")

	forDemand := []string{"clone", "acme/app", "../agent", "--demand", "fix-login", "--agent", "planner"}
	l.fail(l.gitshelf(forDemand...), "admin")
	_, err := p.admin.SetMember(t.Context(), "acme/app", client.Grantee{Person: developer.Email}, gitshelf.AccessAdmin)
	expect.NoError(t, err)
	l.succeed(l.gitshelf(forDemand...), "for demand fix-login")
	// The checkout has its own token, not the person's.
	l.succeed(l.gitshelf("demand", "close", "acme/app", "fix-login"))
	l.Refused("fatal", "-C", "../agent", "fetch")
	l.Git("fetch")
}

func TestClone_asAPersonWithoutAVerifiedAddress(t *testing.T) {
	p := newPlatform(t)
	l, unverified := p.laptop(), developer
	unverified.Verified = false
	l.visit = func(page string) error { return p.issuer.Approve(page, unverified) }
	l.Git("config", "--global", "--remove-section", "user")
	l.succeed(l.login(p.URL))
	l.succeed(l.gitshelf("clone", "acme/app", "."))
	l.Save("memory/a.md", "# A\n")
	l.Git("push")
	expect.Contains(t, l.Git("log", "-1", "--format=%an <%ae>"), "Test Developer <", "@people.gitshelf.invalid>")
}

func TestLogin_servesGitLFS(t *testing.T) {
	testbed.Need(t, "git-lfs")
	p := newPlatform(t)
	l := p.loggedIn()
	l.Git("lfs", "install")
	l.Save("index/a.png", "pixels")
	l.expire()
	l.Git("push")
	l.Git("clone", "--quiet", p.CloneURL("acme/app"), "../second")
	expect.Contains(t, l.Git("show", "HEAD:index/a.png"), "oid sha256:")
	expect.Contains(t, l.Read("../second/index/a.png"), "pixels")

	fresh := p.laptop() // git-lfs is not set up here
	fresh.succeed(fresh.login(p.URL))
	fresh.succeed(fresh.gitshelf("clone", "acme/app", "."))
	expect.Contains(t, fresh.Read("index/a.png"), "pixels")
}

func TestManual_worksAsTyped(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	l.Git("config", "--global", "user.email", "at-home@example.com")
	l.Write("token.txt", p.personalToken("author@example.com").Token+"\n")
	l.Shell(testbed.Need(t, "ssh-keygen") + ` -q -t ed25519 -N '' -f "$(mkdir ~/.ssh && echo ~/.ssh/id_ed25519)"`)

	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "people.md"))
	expect.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Logging in\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script.WriteString(strings.ReplaceAll(block[1], "https://git.example", p.URL))
	}
	shell := l.Command("sh", "-ec", script.String())
	shell.Env = l.login().Env
	l.succeed(shell, "as Test Developer", "confirm the code", "as Test Author", "Added key", "Logged out")
	file, err := p.admin.ReadFile(t.Context(), "acme/app", "", "memory/login.md")
	expect.NoError(t, err)
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(file)
	expect.NoError(t, err)
	expect.Contains(t, string(content), "Sessions last an hour")
}
