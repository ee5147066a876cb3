package usergit

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
)

const (
	sandboxHelper = "gitshelf-sandbox"
	caKeySuffix   = ".sslCAInfo"
)

// FindHelper returns the program whose credential subcommand git should run:
// gitshelf-sandbox beside this executable or on PATH, else this executable.
func FindHelper() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find the credential helper: %w", err)
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), sandboxHelper), sandboxHelper} {
		if found, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(found)
		}
	}
	return self, nil
}

// CredentialSettings make helper the only one for server. tokenFile is a word
// for the shell, already quoted.
func CredentialSettings(server *url.URL, helper, tokenFile string) []Setting {
	origin := remote.Origin(server)
	key := "credential." + origin + ".helper"
	return []Setting{
		// The empty value drops inherited helpers, which would save the token.
		{key, ""},
		{key, "!" + text.Command(helper, "credential", "--url", origin, "--token-file") + " " + tokenFile},
	}
}

// TrustSettings give git the private certificate authority, if address needs it.
func TrustSettings(ctx context.Context, trust remote.Trust, address *url.URL) []Setting {
	file := trust.FileFor(ctx, address)
	if file == "" {
		return nil
	}
	return []Setting{{"http." + remote.Origin(address) + caKeySuffix, file}}
}

// SignedIn returns a Git that presents token to server. A secret goes through
// a file in scratch, a private folder that the caller removes.
func (g Git) SignedIn(server *url.URL, token remote.Token, scratch string) (Git, error) {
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
	return g.With(CredentialSettings(server, helper, text.Command(token.File))...).WithEnv("GIT_TERMINAL_PROMPT=0"), nil
}
