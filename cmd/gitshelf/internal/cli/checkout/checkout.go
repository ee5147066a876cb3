// Package checkout clones a project and leaves it ready to commit and push.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

// identitySettings make the person the author and the agent thread the
// committer. Where the token names neither, the user's own identity stands;
// without one, whatever the token does name fills in, so that a commit works.
func identitySettings(actor gitshelf.Actor, ownIdentity bool) []git.Setting {
	author, committer := actor.Person, actor.Person
	if actor.Agent != "" {
		committer = agentIdentity(actor.Agent)
	}
	if !ownIdentity {
		committer = withAddress(committer, agentIdentity(cmp.Or(actor.Demand, actor.Token)))
		author = withAddress(author, committer)
	}
	return shelfclone.CommitSettings(author, committer)
}

// withAddress returns who as git can name them, or standIn if they are nobody.
func withAddress(who, standIn gitshelf.Person) gitshelf.Person {
	if who.Email == "" && who.ID != "" {
		who.Email = git.PersonEmail(who.ID)
	}
	if who.Email == "" {
		return standIn
	}
	return who
}

func agentIdentity(name string) gitshelf.Person {
	return gitshelf.Person{Name: name, Email: git.AgentEmail(name)}
}

// hasOwnIdentity asks about the checkout to come, so that the settings of a
// repository around the working directory do not count.
func hasOwnIdentity(ctx context.Context, user usergit.Git, dir string) bool {
	_, ok := user.In(filepath.Join(dir, ".git")).
		With(git.Setting{Key: "user.useConfigOnly", Value: "true"}).
		Ask(ctx, "var", "GIT_AUTHOR_IDENT")
	return ok
}

const skipSmudgeVariable = "GIT_LFS_SKIP_SMUDGE"

// FetchLargeFiles gives the checkout that Clone made git-lfs's filters and hooks,
// and its LFS files' bytes. It does not count on git-lfs being set up globally.
func FetchLargeFiles(ctx context.Context, user usergit.Git, r Request, notice func(format string, args ...any)) error {
	user = user.At(r.Dir).With(usergit.TrustSettings(ctx, r.Server.Trust, r.Server.URL)...).WithEnv("GIT_TERMINAL_PROMPT=0")
	lfs := shell.Command("git", "-C", r.Dir, "lfs")
	_, usesLFS := user.Ask(ctx, "grep", "--quiet", "--fixed-strings", "filter=lfs", "HEAD", "--", ":(glob)**/.gitattributes")
	if !user.HasLFS(ctx) {
		if usesLFS {
			notice("%s keeps large files in Git LFS. To read and add them, %s, then run: %s install --local && %[3]s pull",
				r.Project.Name, usergit.InstallLFS, lfs)
		}
		return nil
	}
	if _, ok := user.Ask(ctx, "lfs", "install", "--local"); !ok {
		notice("git-lfs could not add its pre-push hook, so a push would leave large files behind. To see what to add: %s install --local --manual", lfs)
	}
	if skipped, _ := strconv.ParseBool(os.Getenv(skipSmudgeVariable)); skipped || !usesLFS {
		return nil
	}
	_, err := user.Run(ctx, "lfs", "pull", "origin")
	return usergit.Explain(err, refusal.New(gitshelf.ErrRefused, "%s is cloned, but git-lfs could not fetch its large files", r.Project.Name).
		Fix("mend what it says above, and run %s pull", lfs))
}
