package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// Follow publishes a slot that was attached at one URL, and for which the config
// now names another or "". dir is the Dir of the job, which jobFor makes for either URL.
//
// The config in reach of a push need not be the one that the sandbox came from.
// So the new URL is used only once the old one has failed, and only if its
// repository shares history with the branch. From then on it is tried first,
// since another repository may take the old name.
func Follow(ctx context.Context, dir, attached, configured string, sandbox Sandbox, jobFor func(url string) (Job, error)) (Result, error) {
	// A damaged record is for Publish to explain.
	earlier, err := loadRecord(dir)
	if configured == "" || err != nil || earlier.MovedTo != configured {
		job, unfit := jobFor(attached)
		var result Result
		if err = unfit; err == nil {
			result, err = Publish(ctx, job, sandbox)
		}
		_, remoteFailed := errors.AsType[remoteFailure](err)
		if configured == "" || configured == attached || unfit == nil && !remoteFailed {
			if err == nil && configured != "" && !isSameRepository(attached, configured) {
				result.Notes = append(result.Notes, fmt.Sprintf("the config names %s for this slot, which is used only if the sandbox's own repository fails", configured))
			}
			return result, unwrapRemoteFailure(err)
		}
	}
	job, err := jobFor(configured)
	if err != nil {
		return Result{}, err
	}
	job.movedFrom = attached
	result, err := Publish(ctx, job, sandbox)
	if err == nil && !isSameRepository(attached, configured) {
		result.Notes = append(result.Notes, fmt.Sprintf("the sandbox still fetches from %s; for news of the repository, create another with --branch %s", attached, shell.Quote(job.Branch)))
	}
	return result, unwrapRemoteFailure(err)
}

func isSameRepository(a, b string) bool {
	first, firstErr := repourl.Parse(a)
	second, secondErr := repourl.Parse(b)
	return cmp.Or(firstErr, secondErr) == nil && first.Identity() == second.Identity()
}

// remoteFailure marks the refusal of a repository that is gone, redirects, or takes no push.
type remoteFailure struct{ error }

func (f remoteFailure) Unwrap() error { return f.error }

func unwrapRemoteFailure(err error) error {
	if failure, ok := errors.AsType[remoteFailure](err); ok {
		return failure.error
	}
	return err
}

// checkRelated refuses to send the branch, with all its history, to a repository
// that cannot be the sandbox's own under another name.
func (p *push) checkRelated(up upstream) error {
	if p.movedFrom == "" {
		return nil
	}
	cached, err := p.cache.Text(nil, "for-each-ref", "--count=1")
	if err != nil || cached == "" {
		return err
	}
	lacking, err := p.git.Walk([]string{p.header.Commit}, up.tips, "--boundary")
	if err != nil || len(lacking) == 0 || slices.ContainsFunc(lacking, func(line string) bool { return line[0] == '-' }) {
		return err
	}
	return refusal.New(gitshelf.ErrRefused, "the push cannot use %s, and %s, which the config now names, shares no history with it", p.movedFrom, p.remote.URL).
		Fix("in the repos of the workspace %s, give %s the repository's new URL, and push again:%s", p.Workspace, p.Slot, p.thenPush())
}

// renameFix says how to push to a repository's new URL, which may be unknown.
func (j Job) renameFix(url string) string {
	if j.Workspace == "" {
		return fmt.Sprintf("give the slot's Repo the url %s, suspend and resume the Sandbox, and push again:\n  %s", cmp.Or(url, "NEW-URL"), j.pushFromOutside())
	}
	return fmt.Sprintf("in the repos of the workspace %s, set %s: %s, see that git.credentials covers it, and push again with that config:\n  %s",
		j.Workspace, j.Slot, cmp.Or(url, "NEW-URL"), j.pushFromOutside())
}

// fetchCommand is the line that gives the sandbox the commits of one of upstream's
// branches. Its cache stays with the old URL, so after a rename the reader brings them.
func (j Job) fetchCommand(branch string) string {
	if j.movedFrom == "" {
		return j.gitCommand("fetch", "origin")
	}
	clone := shell.Command("git", "clone", "--quiet", "--bare", "--single-branch", "--branch", branch, "--", j.URL)
	return fmt.Sprintf(`(d=$(mktemp -d) && trap 'rm -rf "$d"' EXIT && %s "$d" && git -C "$d" pack-objects --quiet --all --stdout </dev/null | %s)`,
		clone, j.gitCommand("index-pack", "--stdin"))
}
