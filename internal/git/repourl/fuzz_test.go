package repourl_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"https://GitHub.com/acme/app/", "git@github.com:acme/app.git", "ssh://git@[::1]:22/a%20b", "https://u:p@git.example:8443/a/b",
		"https://dev.azure.com/o/p/_git/r", "git@ssh.dev.azure.com:v3/o/p/r", "file:///srv/a.git", "/srv/a", "ext::sh", "git://h/~a/b",
		"/*a", "/a /", "/a.git.git", "https://h/a.git/b", "https://h/a%20b/c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := repourl.Parse(raw)
		if err != nil {
			if refused, ok := errors.AsType[*gitshelf.Error](err); !ok || refused.Fix == "" {
				t.Errorf("%v is no refusal with a fix", err)
			}
			return
		}
		if strings.HasPrefix(u.String(), "-") || strings.ContainsAny(u.String()+u.Identity(), "\x00\r\n") || strings.Contains(u.Identity()+"/", "/../") {
			t.Errorf("it takes %q, as %q", u, u.Identity())
		}
		for _, spelling := range []string{u.String(), u.HTTPS(), u.SSH()} {
			if again, err := repourl.Parse(spelling); err != nil || again.Identity() != u.Identity() || again.Password() != "" {
				t.Errorf("%q is %q, but its spelling %q is %q (%v)", raw, u.Identity(), spelling, again.Identity(), err)
			}
		}
		if prefix, err := repourl.ParsePrefix(u.Folder()); err != nil || !prefix.Matches(u) {
			t.Errorf("%q is not matched by its folder %q (%v)", raw, u.Folder(), err)
		}
	})
}
