package repourl_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

func parse(t *testing.T, raw string) repourl.URL {
	t.Helper()
	u, err := repourl.Parse(raw)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestURL_Identity(t *testing.T) {
	for identity, spellings := range map[string][]string{
		"github.com/acme/app": {
			"https://GitHub.com/acme/app/", "git@github.com:acme/app.git", "ssh://git@github.com:22/acme/app", "github.com:/acme/app",
			"https://me@github.com:443/Acme/App.GIT/", "http://github.com.:80/acme/%61pp", "git://github.com:9418/acme/app",
		},
		"gitlab.com/a/b/c":        {"https://gitlab.com/A/B/c"},
		"bitbucket.org/a/b":       {"git@bitbucket.org:A/B.git"},
		"git.example/Acme/App":    {"https://GIT.example/Acme/App.git"},
		"git.example:8443/a/b":    {"https://git.example:8443/a/b", "ssh://git@git.example:08443/a/b.git"},
		"[2001:db8::1]/a":         {"https://[2001:DB8:0::1]/a", "git@[2001:db8::1]:a.git"},
		"/srv/my app":             {"/srv/my app", "/srv/my app.git/", "/srv/my app/.git", "file:///srv/my%20app"},
		"dev.azure.com/org/r/r":   {"https://dev.azure.com/org/_git/r"},
		"dev.azure.com/org/a b/r": {"https://org@dev.azure.com/org/a%20b/_git/r", "git@ssh.dev.azure.com:v3/org/a%20b/r", "https://org.visualstudio.com/DefaultCollection/a%20b/_git/r", "org@vs-ssh.visualstudio.com:v3/org/a%20b/r"},
	} {
		for _, raw := range spellings {
			u := parse(t, raw)
			if u.String() != raw {
				t.Errorf("%s is fetched from %s", raw, u)
			}
			for _, spelled := range []string{raw, u.HTTPS(), u.SSH()} {
				if got := parse(t, spelled).Identity(); got != identity {
					t.Errorf("%s, as %s, is %s, want %s", raw, spelled, got, identity)
				}
			}
			if folder, err := repourl.ParsePrefix(u.Folder()); err != nil || !folder.Matches(u) {
				t.Errorf("%s is not in its folder %s: %v", raw, u.Folder(), err)
			}
		}
	}
}

func TestURL_spellings(t *testing.T) {
	for _, want := range [][2]string{
		{"https://github.com/acme/app.git", "git@github.com:acme/app.git"},
		{"https://git.example:8443/a/b", "ssh://git@git.example:8443/a/b"},
		{"https://dev.azure.com/org/project/_git/repo", "git@ssh.dev.azure.com:v3/org/project/repo"},
	} {
		if got := [2]string{parse(t, want[1]).HTTPS(), parse(t, want[0]).SSH()}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestParse_refuses(t *testing.T) {
	for _, raw := range []string{
		"", "app", "github.com/acme/app", "../app", "/srv/../app", "https://git.example", "https://git.example/.git", "file://host/a",
		"https://git.example/a/../b", "https://git.example/a/%2e%2E/b", "https://git.example/a/..;/b", "git@git.example:a/./b",
		"https://git.example/a%2Fb", "https://git.example/a%252Fb", "https://git.example/a//b", `https://git.example/a\b`,
		"-oProxyCommand=x:a", "ssh://-oProxyCommand=x/a", "ssh://-l@git.example/a", "git@git.example:-a", "git@-x:a",
		"ext::true", "fd::3", "https::https://git.example/a", "ftp://git.example/a", "git+ssh://git.example/a",
		"ssh://other.example%2f@git.example/a", "https://git.example/a?b", "https://git.example/a#b", "https://git.example/a\nb",
		"ssh://git@git.example/a@[other.example]/b", "ssh://git.example/a%40%5Bother.example%5D/b",
		"https://git.example/a%0ab", "https://git.example:0/a", "https://git.example:70000/a", "https://git.example:a/b", "https://\u212aey.example/a",
	} {
		if u, err := repourl.Parse(raw); !errors.Is(err, gitshelf.ErrInvalid) {
			t.Errorf("%q gave %v, %v", raw, u, err)
		}
	}
}

func TestParse_keepsPasswordsOutOfSight(t *testing.T) {
	secret := "ghp_" + strings.Repeat("s3", 18)
	for _, form := range []string{"https://me:%s@git.example/a", "https://%s@git.example/a", "http://%s:x-oauth-basic@git.example/a"} {
		u := parse(t, fmt.Sprintf(form, secret))
		if shown := fmt.Sprintf("%v %+v %#v %s %s", u, u, u, u.User, u.SSH()); u.Password() != secret || strings.Contains(shown, secret) {
			t.Errorf("%s has the password %q, and shows as %s", form, u.Password(), shown)
		}
	}
	for _, form := range []string{
		"https://me:%s@git.example/../a", "https://me:1/%s@git.example/a", "https://me:%s#@git.example/a", "me:%s@git.example:a",
		"ssh://me:%s@git.example/a", "https://git.example/a?token=%s", "https://git.example/a?b=@&token=%s", "me:%s@https://a",
	} {
		if _, err := repourl.Parse(fmt.Sprintf(form, secret)); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gave %v", form, err)
		}
	}
}

func TestPrefix_Matches(t *testing.T) {
	for _, c := range []struct {
		match, url string
		want       bool
	}{
		{"*", "/srv/a", true},
		{"github.com", "git@github.com:acme/x", true},
		{"GitHub.com/Acme/", "https://github.com/acme/x", true},
		{"https://github.com/acme/x.git", "git@github.com:acme/x", true},
		{"git@github.com:acme", "https://github.com/acme/x", true},
		{"ssh.github.com:443/acme", "ssh://git@ssh.github.com:443/acme/x", true},
		{"git.example:8443", "https://git.example:8443/a/b", true},
		{"dev.azure.com/org/project/_git/", "git@ssh.dev.azure.com:v3/org/project/repo", true},
		{"github.com/acme", "https://github.com/acme-two/x", false},
		{"github.com", "https://github.com.example/x", false},
		{"github.com", "https://github.com@git.example/x", false},
		{"git.example", "https://git.example:8443/a/b", false},
		{"git.example/Acme", "https://git.example/acme/b", false},
	} {
		if prefix, err := repourl.ParsePrefix(c.match); err != nil || prefix.Matches(parse(t, c.url)) != c.want {
			t.Errorf("%s (%s, %v) against %s: want %v", c.match, prefix, err, c.url, c.want)
		}
	}
	for _, match := range []string{"", "/", "github.com/acme/*", "*.example", "github.com/../a", "https://a:b@github.com"} {
		if prefix, err := repourl.ParsePrefix(match); err == nil {
			t.Errorf("%q gave %q", match, prefix)
		}
	}
}
