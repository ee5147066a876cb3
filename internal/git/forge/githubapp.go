package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
)

// appTokens serves the whole process, so that fetches at intervals share an hour's token.
var appTokens = githubapp.NewTokens()

// runAsApp gives git a token for this repository alone, which can write only if the command does.
func (r Remote) runAsApp(ctx context.Context, command Command) error {
	writes := slices.Contains(command.Args[:min(2, len(command.Args))], "push")
	return r.AsApp(ctx, writes, command.Stdin == nil, func(minted Remote) (denied bool, _ error) {
		err := minted.Run(ctx, command)
		failure, _ := errors.AsType[*Error](err)
		return failure != nil && failure.Denied, err
	})
}

// AsApp calls use with a remote whose credential is a token of the app. If that is
// denied and use is repeatable, it is called once more, with a new token.
func (r Remote) AsApp(ctx context.Context, writes, repeatable bool, use func(Remote) (denied bool, _ error)) error {
	grant := githubapp.Grant{App: *r.Credential.GitHubApp, Repository: r.URL, ReadOnly: !writes}
	r.Credential = Credential{CA: r.Credential.CA}
	for {
		token, outside, refused := r.appToken(ctx, grant)
		// A public repository needs no installation.
		if refused != nil && (writes || !outside) {
			return refused
		}
		r.Credential.Username, r.Credential.Password = tokenUser, token
		denied, err := use(r)
		switch {
		case !denied:
			return err
		case refused != nil:
			return refused
		}
		appTokens.Forget(grant)
		if !repeatable {
			return err
		}
		repeatable = false
	}
}

// appToken sets outside if the repository is none of the app's.
func (r Remote) appToken(ctx context.Context, grant githubapp.Grant) (token string, outside bool, _ error) {
	// The API is the Secret's and never the URL's, as what the key signs opens every installation.
	if !grant.App.Serves(r.URL) {
		return "", true, &Error{
			Message: fmt.Sprintf("%s is known to %s, so it does not open %s", grant.App, grant.App.API(), r.URL), Denied: true,
			Fix: fmt.Sprintf("use an https URL with a credential entry for its host; for GitHub Enterprise, give the Secret a %s such as %s",
				githubapp.BaseURLKey, githubapp.APIOf(r.URL.HostPort())),
		}
	}
	client, err := r.HTTPClient()
	if err != nil {
		return "", false, err
	}
	defer client.CloseIdleConnections()
	token, err = appTokens.Get(ctx, client, grant)
	answer, answered := errors.AsType[*forgeapi.Error](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return token, false, cmp.Or(ctx.Err(), err)
	case errors.Is(err, githubapp.ErrNotInstalled):
		return "", true, &Error{Message: err.Error(), Denied: true, Fix: "check the URL, and install the app on the repository with access to its contents"}
	case answered && !answer.Passing():
		return "", false, &Error{Message: err.Error(), Denied: true, Fix: "check the app's id, installation and key in its Secret, and this machine's clock"}
	}
	return "", false, &Error{Message: err.Error(), Fix: "check the network and the API's URL, and try again; a private authority goes in the Secret's ca.crt"}
}
