package login

import (
	"os"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// backdate moves some of the login's deadlines into the past, in place of waiting.
func (l *laptop) backdate(fields string) {
	content, err := os.ReadFile(l.loginsFile())
	expect.NoError(l.t, err)
	content = regexp.MustCompile(`"(`+fields+`)": "[^"]+"`).ReplaceAll(content, []byte(`"$1": "2001-01-01T00:00:00Z"`))
	expect.NoError(l.t, os.WriteFile(l.loginsFile(), content, 0o600))
}

func (l *laptop) expire() { l.backdate("refreshAt|expiresAt") }

// refreshes counts the requests for a token that happen during do.
func (p platform) refreshes(want int, do func()) {
	p.t.Helper()
	before := p.issuer.Hits(oidctest.TokenPath)
	do()
	if got := p.issuer.Hits(oidctest.TokenPath) - before; got != want {
		p.t.Fatalf("the issuer was asked for a token %d times, want %d", got, want)
	}
}

func TestHelper_refreshesAfterExpiry(t *testing.T) {
	const lifetime = 8 * time.Second
	p := newPlatform(t)
	l := p.laptop()
	p.issuer.SetLifetime(lifetime)
	l.succeed(l.login(p.URL))
	p.issuer.SetLifetime(time.Hour)
	time.Sleep(lifetime)

	p.refreshes(1, func() { l.Git("clone", "--quiet", p.CloneURL("acme/app"), ".") })
	p.refreshes(0, func() { l.Git("fetch") })
	l.expire() // the helper keeps to the login's authority, wherever git runs it
	p.refreshes(1, func() { l.succeed(with(l.Command("git", "fetch"), "GITSHELF_CA_FILE=relative.pem")) })
	l.expire()
	p.refreshes(1, func() { l.succeed(l.gitshelf("project", "list"), "acme/app") })
}

func TestHelper_parallelCommandsRefreshOnce(t *testing.T) {
	p := newPlatform(t)
	l := p.loggedIn()
	for range 3 {
		l.expire()
		p.refreshes(1, func() {
			var commands errgroup.Group
			for range 8 {
				commands.Go(l.Command("git", "ls-remote").Run)
			}
			expect.NoError(t, commands.Wait())
		})
	}
}

func TestHelper_whenItCannotRefresh(t *testing.T) {
	p := newPlatform(t)
	l := p.loggedIn()
	fix := "gitshelf login " + p.URL

	p.issuer.Down()
	l.backdate("refreshAt")
	p.refreshes(1, func() { l.Git("fetch"); l.Git("fetch") }) // the old token still serves
	l.expire()
	l.Refused(fix, "fetch")
	p.issuer.Up()
	l.Git("fetch")

	p.issuer.RevokeRefreshTokens()
	l.expire()
	expect.Lacks(t, l.Refused("fix: run "+fix, "fetch"), "Username")
	l.fail(l.gitshelf("whoami"), "fix: run "+fix)
	l.succeed(with(l.login(), "GITSHELF_CA_FILE=")) // the server and its authority are remembered
	l.Git("fetch")
}

func TestHelper_replacesATokenThatTheServerRefuses(t *testing.T) {
	p := newPlatform(t)
	l := p.loggedIn()
	content, err := os.ReadFile(l.loginsFile())
	expect.NoError(t, err)
	expired := p.issuer.MintWith(developer, oidctest.Claims{"exp": time.Now().Add(-time.Hour).Unix()})
	expect.NoError(t, os.WriteFile(l.loginsFile(), regexp.MustCompile(regexp.QuoteMeta(l.password())).ReplaceAll(content, []byte(expired)), 0o600))

	l.Refused("fix: run the git command again", "fetch")
	l.Git("fetch")
}

func TestHelper_stopsGitLFSForARemovedPerson(t *testing.T) {
	testbed.Need(t, "git-lfs")
	p := newPlatform(t)
	l := p.loggedIn()
	l.Git("lfs", "install", "--local")
	l.Save("index/a.png", "pixels")
	expect.NoError(t, p.admin.RemovePerson(t.Context(), developer.Email))
	testbed.Eventually(t, "access ends", func() bool { return l.gitshelf("whoami").Run() != nil })

	l.Refused("removed", "lfs", "push", "origin", "main")
}
