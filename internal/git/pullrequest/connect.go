package pullrequest

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// kind is a make of forge.
type kind struct {
	// suffix ends the URL of its API.
	suffix string
	header func(forge.Credential) http.Header
	// open asks for the repository at a path such as acme/app.
	open func(ctx context.Context, api forgeapi.Client, path string) (repository, error)
}

var (
	giteaKind  = kind{"/api/v1", basicHeader, openGitea}
	gitlabKind = kind{"/api/v4", bearerHeader, openGitLab}
	githubKind = kind{"/api/v3", func(c forge.Credential) http.Header { return forgeapi.GitHubHeader(c.Token()) }, openGitHub}
)

func bearerHeader(c forge.Credential) http.Header {
	return http.Header{"Authorization": {"Bearer " + c.Token()}, "Accept": {"application/json"}}
}

// basicHeader is for Gitea, which so takes a token under any name, and also a user's password.
func basicHeader(c forge.Credential) http.Header {
	header := bearerHeader(c)
	if c.BearerToken == "" && c.Username != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password)))
	}
	return header
}

// endpoint is a place where a repository's API may be.
type endpoint struct {
	kind
	base, repository string
}

// CheckAPI refuses a URL that is not that of a known forge's API.
func CheckAPI(address string) error {
	if _, ok := kindAt(address); !ok {
		return refusal.Invalid("api is not the https URL of a forge's API").
			Fix("give it like https://HOST/api/v3 for GitHub Enterprise, with /api/v4 for GitLab, or with /api/v1 for Gitea and Forgejo")
	}
	return nil
}

func kindAt(address string) (kind, bool) {
	address = strings.TrimRight(address, "/")
	for _, k := range []kind{giteaKind, gitlabKind, githubKind} {
		if strings.HasSuffix(address, k.suffix) {
			return k, forgeapi.IsBase(address)
		}
	}
	host, isAPI := strings.CutPrefix(address, "https://api.")
	return githubKind, isAPI && address == githubapp.APIOf(host) && forgeapi.IsBase(address)
}

// endpoints returns those to try for an https URL. All are on its host, which git gives
// the same credential, unless the config names another.
func endpoints(u repourl.URL, api string) []endpoint {
	whole := strings.TrimSuffix(u.Path, ".git")
	// Only GitLab has folders within folders. Another forge may itself be in a folder.
	folder, pair := "", whole
	if parts := strings.Split(whole, "/"); len(parts) > 2 {
		folder, pair = "/"+path.Join(parts[:len(parts)-2]...), path.Join(parts[len(parts)-2:]...)
	}
	if k, ok := kindAt(api); ok {
		base := strings.TrimRight(api, "/")
		if named, err := url.Parse(base); err == nil && k.suffix == gitlabKind.suffix {
			pair = strings.TrimPrefix(whole, strings.TrimPrefix(strings.TrimSuffix(named.Path, k.suffix)+"/", "/"))
		}
		return []endpoint{{k, base, pair}}
	}
	root := "https://" + u.HostPort()
	github, gitlab := endpoint{githubKind, githubapp.APIOf(u.HostPort()), pair}, endpoint{gitlabKind, root + gitlabKind.suffix, whole}
	switch {
	case !strings.HasSuffix(github.base, githubKind.suffix):
		return []endpoint{github}
	case u.HostPort() == "gitlab.com":
		return []endpoint{gitlab}
	case folder != "":
		return []endpoint{gitlab, {giteaKind, root + escapeSegments(folder) + giteaKind.suffix, pair}}
	}
	return []endpoint{{giteaKind, root + giteaKind.suffix, pair}, gitlab, github}
}

// with runs work on the branch's repository, and turns the forge's failure into a refusal.
func (b Branch) with(ctx context.Context, work func(repository) error) (err error) {
	remote := b.Remote
	if remote.URL.Scheme == repourl.SSH {
		// The port is ssh's own.
		remote.URL.Port = ""
	}
	if remote.URL, err = repourl.Parse(remote.URL.HTTPS()); err != nil {
		return err
	}
	switch app := remote.Credential.GitHubApp; {
	case app != nil:
		// A write that was refused did not happen, so work can be repeated.
		err = remote.AsApp(ctx, true, true, func(minted forge.Remote) (bool, error) {
			err := connect(ctx, minted, app.API(), work)
			return isDenied(err), err
		})
	case remote.Credential.Token() == "":
		return refusal.New(gitshelf.ErrRefused, "there is no token to call the API of %s with", b.Remote.URL).
			Fix("give the push field of its entry in git.credentials a token or a githubApp")
	default:
		err = connect(ctx, remote, b.API, work)
	}
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	return b.explain(err)
}

var errNoAPI = errors.New("no forge's API knows the repository")

func connect(ctx context.Context, remote forge.Remote, api string, work func(repository) error) error {
	client, err := remote.HTTPClient()
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	failure := errNoAPI
	for _, e := range endpoints(remote.URL, api) {
		api := forgeapi.Client{HTTP: client, Base: e.base, Header: e.header(remote.Credential), Secret: remote.Credential.Token()}
		repo, err := e.open(ctx, api, e.repository)
		answer, answered := errors.AsType[*forgeapi.Error](err)
		switch {
		case err == nil:
			return work(repo)
		case !answered && !errors.Is(err, forgeapi.ErrNotAPI):
			return err
		// Another make of forge answers 404, or leads to its sign-in page.
		case answered && errors.Is(failure, errNoAPI) && (isDenied(err) || answer.Passing() || strings.Contains(answer.Location, "/repos")):
			failure = err
		}
	}
	return failure
}

func isDenied(err error) bool {
	answer, ok := errors.AsType[*forgeapi.Error](err)
	return ok && !answer.Limited && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden}, answer.Status)
}

const scopesFix = "the push credential needs, on GitHub, write access to pull requests; on GitLab, the scope api; on Gitea and Forgejo, write:repository and write:issue"

// explain words each fix for whoever keeps the config, since an agent can only pass it on.
func (b Branch) explain(err error) error {
	repo := b.Remote.URL
	answer, answered := errors.AsType[*forgeapi.Error](err)
	minting, unminted := errors.AsType[*forge.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch _, refused := errors.AsType[*gitshelf.Error](err); {
	case err == nil || refused:
		return err
	case unminted && minting.Denied:
		return refusal.New(gitshelf.ErrUnauthenticated, "%s", minting.Message).Fix("%s", minting.Fix)
	case unminted:
		return refusal.New(gitshelf.ErrUnavailable, "%s", minting.Message).Fix("%s", minting.Fix)
	case errors.Is(err, errNoAPI):
		return refusal.New(gitshelf.ErrNotFound, "no API of GitHub, GitLab, Gitea or Forgejo shows %s to the push credential", repo).
			Fix("check that the credential has access to it; if the API is at another address, give that as api in the entry of git.credentials")
	case untrusted:
		return refusal.New(gitshelf.ErrUnavailable, "cannot call the API of %s: %v", repo, err).Fix("if its certificate is private, point GITSHELF_CA_FILE at the authority")
	case !answered:
		return refusal.New(gitshelf.ErrUnavailable, "cannot call the API of %s: %v", repo, err).Fix("see with pr show whether it worked, and else try again")
	case answer.Limited:
		return refusal.New(gitshelf.ErrRateLimited, "the forge of %s limits the credential's requests (%v)", repo, answer).Fix("try again in a few minutes")
	case answer.Passing():
		return refusal.New(gitshelf.ErrUnavailable, "the forge of %s failed (%v)", repo, answer).Fix("see with pr show whether it worked, and else try again")
	case answer.Status < http.StatusBadRequest:
		return refusal.New(gitshelf.ErrRefused, "the API of %s redirects to %q, and no redirect is followed", repo, answer.Location).
			Fix("if the repository was renamed, bind the slot to its new URL in gitshelf.yaml")
	case answer.Status == http.StatusUnauthorized:
		return refusal.New(gitshelf.ErrUnauthenticated, "the forge of %s does not accept the push credential (%v)", repo, answer).Fix("give its entry in git.credentials a token that is valid")
	case answer.Status == http.StatusForbidden || answer.Status == http.StatusNotFound:
		return refusal.New(gitshelf.ErrForbidden, "the forge of %s does not let the push credential do that (%v)", repo, answer).Fix(scopesFix)
	}
	return refusal.New(gitshelf.ErrRefused, "the forge of %s declined (%v)", repo, answer).
		Fix("mend what it names; a pull request needs a published commit that its base lacks:\n  %s", b.PushCommand)
}
