package importer

import (
	"context"
	"net/url"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
)

// copySource makes a bare copy in dir whose HEAD is the branch to import, and
// returns a Git that works on it, and whether it holds LFS objects.
func copySource(ctx context.Context, user usergit.Git, roots trust.Roots, r Request, dir string) (_ usergit.Git, hasLargeFiles bool, _ error) {
	// A local clone would carry over the source's grafts and missing objects.
	args := []string{"clone", user.Verbosity(), "--bare", "--no-local", "--no-reject-shallow"}
	if r.Kind == gitshelf.KindShelf {
		args = append(args, "--single-branch", "--no-tags")
	}
	if r.Branch != "" {
		args = append(args, "--branch="+r.Branch)
	}
	reader := user.With(git.Setting{Key: "clone.defaultRemoteName", Value: "origin"})
	if address, err := url.Parse(r.Source); err == nil {
		reader = reader.With(usergit.TrustSettings(ctx, roots, address)...)
	}
	name := text.WithoutCredentials(r.Source)
	if _, err := reader.Run(ctx, append(args, "--", r.Source, dir)...); err != nil {
		return user, false, usergit.Explain(err, refusal.Invalid("git could not read %q", name).
			Fix("name the top folder of a git repository or a URL that git clone accepts, and a branch that it has"))
	}
	user = user.In(dir)
	if err := checkCopy(ctx, user, r.Kind, name); err != nil {
		return user, false, err
	}
	hasLargeFiles, err := fetchLargeFiles(ctx, reader.In(dir), r.Kind, name)
	return user, hasLargeFiles, err
}

func checkCopy(ctx context.Context, user usergit.Git, kind gitshelf.Kind, name string) error {
	if shallow, _ := user.Ask(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return refusal.Invalid("%q is a shallow clone, which lacks part of its history", name).
			Fix("run git fetch --unshallow in it, or import the repository that it was cloned from")
	}
	if format, _ := user.Ask(ctx, "rev-parse", "--show-object-format"); format == "sha256" {
		return refusal.Invalid("%q uses SHA-256 object ids, and a project uses SHA-1", name).
			Fix("convert it with git fast-export --all and git fast-import, and import the result")
	}
	if _, ok := user.Ask(ctx, "rev-parse", "--verify", "HEAD"); ok {
		return nil
	}
	if refs, _ := user.Ask(ctx, "for-each-ref", "--count=1"); refs != "" && kind == gitshelf.KindPlain {
		return nil
	}
	return refusal.Invalid("the default branch of %q has no commit", name).
		Fix("commit the files there first, or name another branch with --branch BRANCH")
}
