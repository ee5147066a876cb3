package usergit

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

const sandboxHelper = "gitshelf-sandbox"

// FindHelper returns the program whose credential subcommand git should run:
// gitshelf-sandbox beside this executable or on PATH, else this executable.
func FindHelper() (string, error) {
	self, err := Self()
	if err != nil {
		return "", err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), sandboxHelper), sandboxHelper} {
		if found, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(found)
		}
	}
	return self, nil
}

// Self returns this executable. It prefers the name on PATH, a link that a
// package manager keeps working when an upgrade moves the file.
func Self() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find the credential helper: %w", err)
	}
	if onPath, err := exec.LookPath("gitshelf"); err == nil && sameFile(onPath, self) {
		return filepath.Abs(onPath)
	}
	return self, nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// Lasting returns the program that find does, at a path that will still be there
// at the next push. Under "go run" it will not, so it is copied.
func Lasting(find func() (string, error)) (string, error) {
	helper, err := find()
	if err != nil || !strings.Contains(helper, "/go-build") {
		return helper, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(helper)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(cache, "gitshelf", "bin", filepath.Base(helper))
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return "", err
	}
	return kept, durable.WriteFile(kept, program, 0o700)
}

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
