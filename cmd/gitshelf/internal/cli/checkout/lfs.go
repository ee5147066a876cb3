package checkout

import (
	"context"
	"os"
	"strconv"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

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
