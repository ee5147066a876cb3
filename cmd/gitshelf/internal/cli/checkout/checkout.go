// Package checkout clones a project and leaves it ready to commit and push.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

// savedToken is the file in .git that holds a token which came without one.
const savedToken = "gitshelf-token"

// savedTokenWord finds that file from any worktree, even after the checkout has moved.
const savedTokenWord = `"$(git rev-parse --git-common-dir)/` + savedToken + `"`

// Request describes one clone.
type Request struct {
	Server  *remote.Server
	Project gitshelf.Project
	// Dir is an absolute path that CheckDestination accepted.
	Dir    string
	Filter string
	// Token is what the checkout will use, and Actor is who that token names.
	Token remote.Token
	Actor gitshelf.Actor
}

// CheckDestination refuses a place that git would not clone into.
func CheckDestination(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	return refusal.New(gitshelf.ErrConflict, "%q exists and is not an empty folder", dir).
		Fix("name a new folder: gitshelf clone ORG/NAME DIR")
}

// Clone makes the checkout, and returns the file from which it reads its token,
// if it has one. LFS files are left as pointers, for FetchLargeFiles.
func Clone(ctx context.Context, user usergit.Git, r Request) (tokenFile string, err error) {
	scratch, err := os.MkdirTemp("", "gitshelf-clone-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	trust := usergit.TrustSettings(ctx, r.Server.Trust, r.Server.URL)
	args, err := r.cloneArguments(ctx, user, trust)
	if err != nil {
		return "", err
	}
	if user, err = user.With(trust...).SignedIn(r.Server.URL, r.Token, scratch); err != nil {
		return "", err
	}
	if _, err := user.WithEnv(skipSmudgeVariable+"=1").Run(ctx, args...); err != nil {
		return "", usergit.Explain(err, refusal.New(gitshelf.ErrRefused, "git could not clone %s", r.Project.Name).
			Fix("mend what git says above, and run the command again"))
	}
	if r.Project.Kind == gitshelf.KindShelf {
		err := shelfclone.SetUp(filepath.Join(r.Dir, ".git"), func(args ...string) error {
			_, err := user.At(r.Dir).Run(ctx, args...)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	if r.Token.Secret == "" {
		return r.Token.File, nil
	}
	tokenFile = filepath.Join(r.Dir, ".git", savedToken)
	return tokenFile, durable.WriteFile(tokenFile, []byte(strings.TrimSpace(r.Token.Secret)+"\n"), 0o600)
}

func (r Request) cloneArguments(ctx context.Context, user usergit.Git, trust []git.Setting) ([]string, error) {
	credentials, err := r.credentialSettings()
	if err != nil {
		return nil, fmt.Errorf("install the credential helper: %w", err)
	}
	settings := slices.Concat(credentials, trust, identitySettings(r.Actor, hasOwnIdentity(ctx, user, r.Dir)))
	args := []string{"clone", user.Verbosity(), "--origin=origin"}
	for _, setting := range settings {
		args = append(args, "--config="+setting.String())
	}
	if r.Filter != "" {
		args = append(args, "--filter="+r.Filter)
	}
	return append(args, "--", r.Server.CloneURL(r.Project), r.Dir), nil
}

// credentialSettings are none for a login, whose helper is in the global config.
func (r Request) credentialSettings() ([]git.Setting, error) {
	if r.Token.IsLogin() {
		return nil, nil
	}
	helper, err := usergit.Lasting(usergit.FindHelper)
	tokenWord := savedTokenWord
	if r.Token.File != "" {
		tokenWord = shell.Script(r.Token.File)
	}
	return shelfclone.TokenFileHelper(r.Server.URL, helper, tokenWord), err
}
