package remote

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// defaultUser is what GitHub wants with an app's token. Most forges take any name.
const defaultUser = "x-access-token"

type overHTTPS struct {
	Target
	web    *web
	tokens *githubapp.Tokens
}

func (h *overHTTPS) close() {}

func (h *overHTTPS) base() string { return strings.TrimRight(h.URL.String(), "/") }

// authorization is asked for each request, since an app's token can run out
// between two.
func (h *overHTTPS) authorization(ctx context.Context) (_ http.Header, err error) {
	token := h.Secret.Token
	if h.Secret.GitHubApp != nil {
		token, err = h.appToken(ctx)
	}
	if token == "" || err != nil {
		return http.Header{}, err
	}
	h.web.scrubber.hide(token)
	pair := cmp.Or(h.Secret.Username, defaultUser) + ":" + token
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(pair))}}, nil
}

func (h *overHTTPS) advertise(ctx context.Context) (advertisement, error) {
	offered, err := h.askForRefs(ctx)
	// A token that was kept may have been revoked, or predate a permission.
	answer, _ := errors.AsType[*statusError](err)
	refused := answer != nil && answer.status >= http.StatusBadRequest && !answer.passing()
	if refused && h.Secret.GitHubApp != nil && h.tokens.Forget(h.grant()) {
		offered, err = h.askForRefs(ctx)
	}
	return offered, explained(err, h.explain)
}

func (h *overHTTPS) askForRefs(ctx context.Context) (offered advertisement, _ error) {
	header, err := h.authorization(ctx)
	if err != nil {
		return offered, err
	}
	get := request{method: http.MethodGet, url: h.base() + "/info/refs?service=git-receive-pack", header: header}
	err = h.web.do(ctx, get, func(from io.Reader) error {
		err := readLines(from, func(line string) error {
			if line != "# service=git-receive-pack" {
				return errNotGit
			}
			return nil
		})
		if err == nil {
			offered, err = readAdvertisement(from)
		}
		return err
	})
	return offered, err
}

func (h *overHTTPS) exchange(ctx context.Context, body io.Reader, size int64, read func(io.Reader) error) error {
	header, err := h.authorization(ctx)
	if err != nil {
		return err
	}
	header.Set("Content-Type", "application/x-git-receive-pack-request")
	header.Set("Accept", "application/x-git-receive-pack-result")
	push := request{method: http.MethodPost, url: h.base() + "/git-receive-pack", header: header, body: body, size: size}
	return explained(h.web.do(ctx, push, read), h.explain)
}

func (h *overHTTPS) lfsEndpoint(ctx context.Context) (link, error) {
	header, err := h.authorization(ctx)
	endpoint := link{Href: strings.TrimSuffix(h.base(), ".git") + ".git/info/lfs"}
	if value := header.Get("Authorization"); value != "" {
		endpoint.Header = map[string]string{"Authorization": value}
	}
	return endpoint, err
}

func (h *overHTTPS) explain(answer *statusError) *Failure {
	switch status := answer.status; {
	case status < http.StatusBadRequest:
		return redirected(answer)
	case status == http.StatusUnauthorized && h.Secret.Token == "" && h.Secret.GitHubApp == nil:
		return fail(Credential, "the remote wants a credential, and the mirror has none")
	case status == http.StatusUnauthorized:
		return fail(Credential, "the remote refused the credential, which is wrong, expired or revoked (HTTP 401)%s", answer.said)
	case status == http.StatusForbidden:
		return fail(Credential, "the credential may not push to the repository (HTTP 403)%s", answer.said)
	case status == http.StatusNotFound || status == http.StatusGone:
		return fail(NotFound, "the repository was not found, or the credential may not see it (HTTP %d)%s", status, answer.said)
	}
	return fail(Refused, "the remote refused the request (HTTP %d)%s", answer.status, answer.said)
}

func redirected(answer *statusError) *Failure {
	for _, ending := range []string{"/info/refs", "/git-receive-pack"} {
		if repository, ok := strings.CutSuffix(answer.location, ending); ok {
			moved := fail(Moved, "the repository has moved to %s (HTTP %d), and a mirror follows no redirect", repository, answer.status)
			if parsed, err := repourl.Parse(repository); err == nil && parsed.Scheme == repourl.HTTPS {
				moved.Offer = repository
			}
			return moved
		}
	}
	return fail(Moved, "the remote redirects to %s (HTTP %d), and a mirror follows no redirect", cmp.Or(answer.location, "nowhere"), answer.status)
}
