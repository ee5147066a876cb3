package login

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestLogin_servesOneHostAndLeavesOtherHelpersAlone(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	l.succeed(l.login(p.URL))
	l.Git("config", "--global", "credential.helper", "store") // further down the file
	l.succeed(l.login(p.URL))
	once := l.Read("../.gitconfig")
	l.succeed(l.login(p.URL + "/"))
	if twice := l.Read("../.gitconfig"); twice != once {
		t.Errorf("one more login changed git's config from\n%s\nto\n%s", once, twice)
	}
	l.Git("ls-remote", p.CloneURL("acme/app"))
	if _, err := os.Stat(filepath.Join(l.Home, ".git-credentials")); err == nil {
		t.Error("the user's own helper was given the token")
	}

	// git credential sends nothing anywhere.
	helper := l.Git("config", "--global", "credential."+p.URL+".helper")
	for _, other := range []string{"https://127.0.0.1", strings.Replace(p.URL, "https", "http", 1), strings.Replace(p.URL, "127.0.0.1", "localhost", 1)} {
		l.fail(fed(l.Command("git", "credential", "fill"), "url="+other+"\n"), "terminal prompts disabled")
		l.fail(fed(l.Command("git", "-c", "credential.helper="+helper, "credential", "fill"), "url="+other+"\n"), "terminal prompts disabled")
		l.succeed(fed(l.Command("git", "credential", "approve"), "url="+other+"\nusername=me\npassword=mine\n"))
		l.succeed(fed(l.Command("git", "credential", "fill"), "url="+other+"\n"), "password=mine")
	}
}

func TestLogout(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop()
	l.Git("config", "--global", "credential."+p.URL+".helper", "store")
	l.Git("config", "--global", "http."+p.URL+".sslCAInfo", "/an/older/authority.pem")
	config := l.Read("../.gitconfig")
	l.succeed(l.login(p.URL))
	l.Git("ls-remote", p.CloneURL("acme/app"))
	saved, err := os.ReadFile(l.loginsFile())
	expect.NoError(t, err)

	l.succeed(l.gitshelf("logout", "--json"), `"revoked":true`)
	if after := l.Read("../.gitconfig"); !sameLines(after, config) {
		t.Errorf("git's config was\n%s\nand is\n%s", config, after)
	}
	left, err := os.ReadFile(l.loginsFile())
	expect.NoError(t, err)
	expect.Lacks(t, string(left), "oken")
	l.fail(l.gitshelf("whoami", "--url", p.URL), "gitshelf login "+p.URL)
	l.fail(l.gitshelf("logout", p.URL), "not logged in")

	// A copy of the login, as in a backup, can no longer be refreshed.
	expect.NoError(t, os.WriteFile(l.loginsFile(), saved, 0o600))
	l.expire()
	l.fail(l.gitshelf("whoami"), "invalid_grant")
	p.issuer.Down()
	l.succeed(l.gitshelf("logout"), "was not revoked", "Logged out")
}

func sameLines(a, b string) bool {
	return slices.Equal(slices.Sorted(strings.Lines(a)), slices.Sorted(strings.Lines(b)))
}

func TestCommands_findTheirServer(t *testing.T) {
	p := newPlatform(t)
	other := testbed.Start(t, testbed.Options{})
	l := p.laptop()
	is := func(server, who string, variables []string, args ...string) {
		t.Helper()
		l.succeed(with(l.gitshelf(append([]string{"whoami", "--json"}, args...)...), variables...), `"server":"`+server+`"`, who)
	}
	const admin = `"admin":true`
	folderToken := "GITSHELF_ADMIN_TOKEN=" + testbed.AdminToken
	l.succeed(l.login(p.URL))

	is(p.URL, developer.Email, []string{"XDG_DATA_HOME=" + filepath.Dir(other.DataDir), folderToken})
	is(other.URL, admin, []string{folderToken}, "--data", other.DataDir)
	is(p.URL, admin, []string{folderToken, "GITSHELF_DATA=" + p.DataDir})
	is(p.URL, admin, []string{"GITSHELF_URL=" + p.URL, "GITSHELF_TOKEN=" + testbed.AdminToken})
	l.fail(l.gitshelf("whoami", "--url", other.URL), "no token for "+other.URL)

	l.succeed(fed(l.login(other.URL, "--with-token"), testbed.AdminToken), "as admin")
	is(other.URL, admin, nil)
	is(p.URL, developer.Email, []string{"GITSHELF_URL=" + p.URL})
	l.succeed(l.gitshelf("login", "use", p.URL))
	is(p.URL, developer.Email, nil)
	if list := l.succeed(l.gitshelf("login", "list")); !regexp.MustCompile(`(?m)^` + p.URL + ` .* yes\n` + other.URL).MatchString(list) {
		t.Errorf("the logins are:\n%s", list)
	}
	expect.Lacks(t, l.succeed(l.gitshelf("login", "list", "--json")), l.password(), testbed.AdminToken)
	l.succeed(l.gitshelf("logout"), "Commands now use "+other.URL)
	is(other.URL, admin, nil)

	expect.NoError(t, os.WriteFile(l.loginsFile(), []byte("{"), 0o600))
	l.fail(l.gitshelf("whoami"), "damaged", "fix: run rm ")
	is(other.URL, admin, []string{folderToken}, "--data", other.DataDir)
}
