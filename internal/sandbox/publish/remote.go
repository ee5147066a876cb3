package publish

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

var (
	// rejected is git push --porcelain's line for a ref that did not move.
	rejected = regexp.MustCompile(`(?m)^!\t[^\t]*\t\[(?:remote )?rejected\] \((.*)\)$`)
	// raced is how git, or the forge after it, says that the branch is not where it was.
	raced = regexp.MustCompile(`^stale info|^incorrect old value|^reference already exists|but expected [0-9a-f]{40}|: reference already exists`)
	// notFound is how forges word a repository that is gone, or hidden from the credential.
	notFound = regexp.MustCompile(`(?i)repository .*not (be )?found|returned error: 404|could not be found`)
	// readOnly is how forges word a credential that they know and that may not write.
	readOnly = regexp.MustCompile(`(?i)returned error: 403|Authorization error|read.only|Permission to \S+ denied|not allowed to push|not authorized to write`)
)

func newRemote(job Job) (forge.Remote, error) {
	url, err := repourl.Parse(job.URL)
	if err != nil {
		return forge.Remote{}, err
	}
	if job.Credential.IsAnonymous() {
		return forge.Remote{}, refusal.New(gitshelf.ErrRefused, "there is no credential to push to %s with", url).
			Fix("give the URL's entry under git.credentials a push field, with a token or an sshKey")
	}
	return forge.Remote{URL: url, Credential: job.Credential, CAFile: job.CAFile}, nil
}

func (p *push) fetch(ctx context.Context, refspecs ...string) error {
	args := append([]string{"fetch", "--prune", "--no-tags", "--no-write-fetch-head", forge.Name}, refspecs...)
	disposable := []git.Setting{{Key: "core.fsync", Value: "none"}}
	return p.explainOwn("read", p.remote.Run(ctx, forge.Command{GitDir: p.dir, Args: args, Config: disposable}))
}

func (p *push) pushLFS(ctx context.Context, store lfsstore.Store, ref string) error {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return refusal.New(gitshelf.ErrUnavailable, "the branch adds LFS files, and the publisher has no git-lfs").
			Fix("install git-lfs where gitshelf runs, and push again:%s", p.thenPush())
	}
	// git-lfs reports on stdout, so a failure has its words on both streams.
	output, err := store.Output(ctx, forge.Command{GitDir: p.dir, Args: []string{"lfs", "push", forge.Name, ref}, Progress: p.Progress})
	if failure, ok := errors.AsType[*forge.Error](err); ok {
		for line := range strings.Lines(string(output)) {
			if _, missing, ok := strings.Cut(line, "(missing)"); ok {
				failure.Message += "\nmissing:" + strings.TrimRight(missing, "\n")
				break
			}
		}
	}
	return explain("send LFS objects to", store.Name, store.Explain(err))
}

// pushBranch moves the branch to tip, if it is still at old.
func (p *push) pushBranch(ctx context.Context, old, tip string) error {
	args := []string{"push", "--porcelain", "--force-with-lease=" + p.ref() + ":" + old, forge.Name, tip + ":" + p.ref()}
	output, err := p.remote.Output(ctx, forge.Command{GitDir: p.dir, Args: args, Progress: p.Progress})
	failure, failed := errors.AsType[*forge.Error](err)
	reason := rejected.FindSubmatch(output)
	switch {
	case !failed || reason == nil:
		return p.explainOwn("push to", err)
	case raced.Match(reason[1]) || raced.MatchString(failure.Message):
		return errMoved
	}
	return refusal.New(gitshelf.ErrRefused, "%s declined the push to %s: %q\n%s", p.remote.URL, p.Branch, reason[1], failure.Message).
		Fix("mend what it names; if the branch is protected, let the push credential write to it. Then push again:%s", p.thenPush())
}

// explainOwn is explain for the slot's repository, which may have a new name.
func (p *push) explainOwn(action string, err error) error {
	failure, ok := errors.AsType[*forge.Error](err)
	switch {
	case !ok:
		return err
	case redirects(failure):
		failure.Fix = "redirects are not followed; " + p.renameFix(failure.Location)
	case notFound.MatchString(failure.Message):
		failure.Fix = "check that the credential has access to it; if it was renamed, " + p.renameFix("")
	}
	return remoteFailure{explain(action, p.remote.URL.String(), failure)}
}

func redirects(failure *forge.Error) bool {
	return failure.Location != "" || strings.Contains(failure.Message, "returned error: 30")
}

// explain turns a failure of a remote into a refusal.
func explain(action, remote string, err error) error {
	failure, ok := errors.AsType[*forge.Error](err)
	if !ok {
		return err
	}
	code, cause, fix := gitshelf.ErrUnavailable, "", "check the URL, and that the remote is up"
	switch {
	case redirects(failure):
		code, cause = gitshelf.ErrRefused, ", which redirects"
	case readOnly.MatchString(failure.Message):
		code, cause = gitshelf.ErrForbidden, ", as the credential lacks the right"
		failure.Fix = "give the push credential the right to read and write this repository"
	case failure.Denied:
		code, cause = gitshelf.ErrUnauthenticated, ", which does not accept the credential"
	}
	return refusal.New(code, "cannot %s %s%s: %s", action, remote, cause, failure.Message).Fix("%s", cmp.Or(failure.Fix, fix))
}
