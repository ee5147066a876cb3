package usergit

import (
	"context"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

// loginSettings name the store, since an editor may run git without the shell's variables.
func loginSettings(server *url.URL, self string, logins login.Store) []git.Setting {
	return shelfclone.OnlyHelper(server, shell.Script(self, login.HelperCommand, "--logins", logins.Dir, "--url", server.String()))
}

// TrustSettings give git the private certificate authority, if address needs it.
func TrustSettings(ctx context.Context, roots trust.Roots, address *url.URL) []git.Setting {
	file, err := roots.FileFor(ctx, address)
	// If the server did not answer, git keeps the system's authorities. It then
	// succeeds only if those are the right ones, and otherwise says why it failed.
	if err != nil || file == "" {
		return nil
	}
	return []git.Setting{{Key: shelfclone.CAKey(address), Value: file}}
}

// SignedIn returns a Git that presents token to server. A secret goes through
// a file in scratch, a private folder that the caller removes.
func (g Git) SignedIn(server *url.URL, token remote.Token, scratch string) (Git, error) {
	g = g.WithEnv("GIT_TERMINAL_PROMPT=0")
	if token.IsLogin() {
		self, err := Self()
		return g.With(loginSettings(server, self, token.Logins)...), err
	}
	helper, err := FindHelper()
	if err != nil {
		return Git{}, err
	}
	if token.File == "" {
		token.File = filepath.Join(scratch, "token")
		if err := os.WriteFile(token.File, []byte(token.Secret), 0o600); err != nil {
			return Git{}, err
		}
	}
	return g.With(shelfclone.TokenFileHelper(server, helper, shell.Script(token.File))...), nil
}
