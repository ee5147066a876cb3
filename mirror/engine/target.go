package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// CheckRequest returns the URL without any secret, and the request's own
// credential, wherever it stood.
func CheckRequest(request gitshelf.MirrorRequest) (repourl.URL, Secret, error) {
	address, err := repourl.Parse(request.URL)
	if err != nil {
		return address, Secret{}, err
	}
	given, guessed := request.MirrorSecret, false
	switch address.Scheme {
	case repourl.SSH:
	case repourl.HTTPS:
		guessed = address.Password() == "" && given == (gitshelf.MirrorSecret{}) && request.Credential == ""
		address, given, err = liftUser(address, given, guessed)
	default:
		err = refusal.Invalid("a mirror takes only https and ssh URLs").Fix("write it like https://github.com/acme/app.git or git@github.com:acme/app.git")
	}
	if err != nil {
		return address, Secret{}, err
	}
	secret, err := CheckSecret(given)
	secret.Guessed = guessed
	if err == nil && secret.Kind != "" && request.Credential != "" {
		err = errTwoCredentials
	}
	if err == nil && !fits(secret.Kind, address) {
		err = refusal.Invalid("a credential of the kind %s does not work over %s", secret.Kind, address.Scheme).
			Fix("give a token or a GitHub App with an https URL, and a key with an ssh URL")
	}
	return address, secret, err
}

func fits(kind gitshelf.CredentialKind, address repourl.URL) bool {
	return kind == "" || (kind == gitshelf.CredentialSSHKey) == (address.Scheme == repourl.SSH)
}

// liftUser moves what stands before the @ of an https URL into the secret.
func liftUser(address repourl.URL, given gitshelf.MirrorSecret, nameAlone bool) (repourl.URL, gitshelf.MirrorSecret, error) {
	user, token := address.User, address.Password()
	if nameAlone {
		// A name alone opens nothing, so it is a token of some unknown shape.
		user, token = "", user
	}
	if token != "" && given.Token != "" {
		return address, given, errTwoCredentials
	}
	given.Token = cmp.Or(given.Token, token)
	if given.Token != "" {
		given.Username = cmp.Or(given.Username, user)
	}
	bare, err := repourl.Parse((&url.URL{Scheme: "https", Host: address.HostPort(), Path: "/" + address.Path}).String())
	return bare, given, err
}

// Target fetches what a mirror of that project needs to reach its remote. A
// credential that is gone, or may not be used for it, is a *remote.Failure.
func (e *Engine) Target(ctx context.Context, project string, m journal.MirrorSettings) (remote.Target, error) {
	address, err := repourl.Parse(m.URL)
	target, secretID := remote.Target{URL: address, KnownHosts: m.KnownHosts}, m.SecretID
	if err == nil && m.Credential != "" {
		secretID, err = e.sharedSecretID(ctx, project, m, address)
	}
	if err != nil || secretID == "" {
		return target, err
	}
	encoded, err := e.Vault.Get(ctx, secretID)
	if errors.Is(err, mirror.ErrNoSecret) {
		return target, &remote.Failure{Cause: remote.Credential, Message: "the vault no longer holds the credential"}
	}
	if err == nil && json.Unmarshal(encoded, &target.Secret) != nil {
		err = fmt.Errorf("the vault's item %s is no mirror's secret", secretID)
	}
	return target, err
}

// sharedSecretID is asked at every use, since a rotation can narrow a
// credential, and a project can be restored into another organisation.
func (e *Engine) sharedSecretID(ctx context.Context, project string, m journal.MirrorSettings, address repourl.URL) (string, error) {
	unfit := func(format string, args ...any) (string, error) {
		return "", &remote.Failure{Cause: CauseSharedCredential, Message: fmt.Sprintf(format, args...)}
	}
	shared, err := e.Journal.SharedCredential(ctx, m.Org, m.Credential)
	switch {
	case !strings.HasPrefix(project, m.Org+"/"):
		return unfit("the credential %s belongs to %s, which the project has left", m.Credential, m.Org)
	case errors.Is(err, journal.ErrNotFound):
		return unfit("%s has no credential named %s", m.Org, m.Credential)
	case err != nil:
		return "", err
	case !repourl.Prefix(shared.Match).Matches(address):
		return unfit("the credential %s serves only the repositories under %s", shared.Name, shared.Match)
	case !fits(shared.Kind, address):
		return unfit("the credential %s is of the kind %s, which does not work over %s", shared.Name, shared.Kind, address.Scheme)
	}
	return shared.SecretID, nil
}
