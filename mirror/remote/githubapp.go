package remote

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
)

func (h *overHTTPS) grant() githubapp.Grant {
	app := h.Secret.GitHubApp
	return githubapp.Grant{Repository: h.URL, App: githubapp.App{
		ID: strconv.FormatInt(app.AppID, 10), InstallationID: app.InstallationID, PrivateKey: []byte(app.PrivateKey),
		BaseURL: cmp.Or(app.APIURL, githubapp.APIOf(h.URL.HostPort())),
	}}
}

// RenewToken drops a GitHub App's token, which lacks any permission that was granted after it was made.
func (r *Remote) RenewToken() {
	if h, ok := r.transport.(*overHTTPS); ok && h.Secret.GitHubApp != nil {
		h.tokens.Forget(h.grant())
	}
}

func (h *overHTTPS) appToken(ctx context.Context) (string, error) {
	if err := h.web.heeding.await(ctx); err != nil {
		return "", err
	}
	token, err := h.tokens.Get(ctx, h.web.client, h.grant())
	answer, answered := errors.AsType[*forgeapi.Error](err)
	switch {
	case err == nil:
		return token, nil
	case errors.Is(err, githubapp.ErrNotInstalled):
		return "", fail(NotFound, "%v", err)
	case answered && answer.Passing():
		return "", fail(Unreachable, "%v", err)
	case answered || errors.Is(err, forgeapi.ErrNotAPI):
		return "", fail(Credential, "%v", err)
	}
	return "", h.web.scrubber.broken(err)
}
