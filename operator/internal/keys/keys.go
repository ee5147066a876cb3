// Package keys reads the Secrets that open a forge.
package keys

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/pullrequest"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// Flux's keys. Package githubapp has those of a GitHub App.
const (
	Username    = "username"
	Password    = "password"
	BearerToken = "bearerToken"
	CA          = "ca.crt"
	OlderCA     = "caFile"
	Identity    = "identity"
	KnownHosts  = "known_hosts"
)

// gitshelf's own keys.
const (
	// Match is the prefix of the repositories that a Secret is for.
	Match = "match"
	// Passphrase is that of Identity, where Password is for https.
	Passphrase = "identity.passphrase"
	// EntryJSON holds a push Secret's Entry.
	EntryJSON    = "entry.json"
	SignIdentity = "sign.identity"
	SignGPG      = "sign.private.asc"
)

// Entry says what a push Secret is.
type Entry struct {
	// Match is that of the credential entry. The publisher pushes nowhere else.
	// Without one, as in a Secret of Flux's, it pushes only to the URLs that the Sandbox names.
	Match string `json:"match"`
	// Signer commits what is signed, and Committer an unsigned squash.
	Signer    gitshelf.Person `json:"signer,omitzero"`
	Committer gitshelf.Person `json:"committer,omitzero"`
	// API is the URL of the forge's API, or "" to look for it on the repository's host.
	API string `json:"api,omitempty"`
}

// Secret is a Secret's name and data.
type Secret struct {
	Name string
	Data map[string][]byte
}

// file decodes a value, since kubectl stores a file as it was saved.
func (s Secret) file(key string) []byte { return textfile.UTF8(s.Data[key]) }

func (s Secret) text(key string) string { return strings.TrimSpace(string(s.file(key))) }

// ForClone returns what opens u, unless the Secret is for other repositories.
func (s Secret) ForClone(u repourl.URL) (forge.Credential, error) {
	if _, fenced := s.Data[Match]; fenced {
		if err := s.admit(s.text(Match), u); err != nil {
			return forge.Credential{}, err
		}
	}
	return s.credential(u)
}

// ForRead is ForClone for a repository that no Repo names, which the Secret must itself admit.
func (s Secret) ForRead(u repourl.URL) (forge.Credential, error) {
	if _, fenced := s.Data[Match]; !fenced {
		return forge.Credential{}, refusal.New(gitshelf.ErrForbidden, "the Secret %s has no key %s, so it opens only the Repos that name it", s.Name, Match).
			Fix("give it that key, with a value such as %s", u.Folder())
	}
	return s.ForClone(u)
}

// ForPush returns what opens u, and the Secret's entry.
func (s Secret) ForPush(u repourl.URL) (credential forge.Credential, entry Entry, err error) {
	switch _, hasEntry := s.Data[EntryJSON]; {
	case len(s.Data) == 0:
		return credential, entry, refusal.New(gitshelf.ErrNotFound, "the push Secret %s is absent or empty", s.Name).
			Fix("run gitshelf up, or create it with the keys %s and %s", Username, Password)
	case hasEntry && json.Unmarshal(s.file(EntryJSON), &entry) != nil:
		return credential, entry, refusal.Invalid("the %s of the push Secret %s is not valid", EntryJSON, s.Name).
			Fix(`take that key out, or give it a value such as {"match": %q}`, u.Folder())
	}
	if _, fenced := s.Data[Match]; fenced || entry.Match != "" {
		entry.Match = cmp.Or(entry.Match, s.text(Match))
		if err := s.admit(entry.Match, u); err != nil {
			return credential, entry, err
		}
	}
	credential, err = s.credential(u)
	switch {
	case err != nil:
	case u.Scheme != repourl.HTTPS && u.Scheme != repourl.SSH:
		err = refusal.New(gitshelf.ErrRefused, "a push goes over https or ssh, and %s is neither", u).Fix("give the slot the URL %s", u.HTTPS())
	case credential.IsAnonymous():
		err = refusal.New(gitshelf.ErrRefused, "the push Secret %s has no credential for %s", s.Name, u.Scheme).
			Fix("give it %s for https, or %s and %s for ssh", Password, Identity, KnownHosts)
	}
	return credential, entry, err
}

// ForAPI returns what calls the API of u's forge, whatever u's scheme.
func (s Secret) ForAPI(u repourl.URL) (credential forge.Credential, entry Entry, err error) {
	if _, entry, err = s.ForPush(u); err != nil {
		return credential, entry, err
	}
	if entry.API != "" {
		if err := pullrequest.CheckAPI(entry.API); err != nil {
			return credential, entry, err
		}
	}
	credential, err = s.credential(repourl.URL{Scheme: repourl.HTTPS})
	return credential, entry, err
}

func (s Secret) admit(match string, u repourl.URL) error {
	prefix, err := repourl.ParsePrefix(match)
	switch {
	case err != nil:
		return refusal.Invalid("the match of the Secret %s is no prefix", s.Name).Fix("give one such as %s", u.Folder())
	case !prefix.Matches(u):
		return refusal.New(gitshelf.ErrForbidden, "the Secret %s is only for %s, and %s is outside that", s.Name, match, u).
			Fix("name a Secret whose match covers %s", u.Identity())
	// With the default port, it is the plain twin of an https URL.
	case u.Scheme == repourl.HTTP && u.Port == "" && !strings.HasPrefix(match, "http://"):
		return refusal.New(gitshelf.ErrForbidden, "%s would send the Secret %s unencrypted", u, s.Name).
			Fix("use %s, or start the Secret's match with http://", u.HTTPS())
	}
	return nil
}

// httpPassword is "" where Password has a key's passphrase, as Flux keeps that. It is for no forge to see.
func (s Secret) httpPassword() string {
	_, unread := ssh.ParseRawPrivateKey(s.file(Identity))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](unread); locked && s.text(Passphrase) == "" {
		return ""
	}
	return s.text(Password)
}

// credential takes the keys for u's scheme alone.
func (s Secret) credential(u repourl.URL) (forge.Credential, error) {
	ca := s.file(CA)
	if len(ca) == 0 {
		ca = s.file(OlderCA)
	}
	switch u.Scheme {
	case repourl.HTTPS, repourl.HTTP:
		if githubapp.InSecret(s.Data) {
			app, err := githubapp.FromSecret(s.Name, s.Data)
			return forge.Credential{GitHubApp: app, CA: ca}, err
		}
		return forge.Credential{Username: s.text(Username), Password: s.httpPassword(), BearerToken: s.text(BearerToken), CA: ca}, nil
	case repourl.SSH:
		if len(s.file(Identity)) > 0 {
			// Flux keeps the key's passphrase in Password.
			return forge.Credential{
				Identity: s.file(Identity), Password: cmp.Or(s.text(Passphrase), s.text(Password)),
				KnownHosts: s.file(KnownHosts), CA: ca,
			}, nil
		}
	}
	return forge.Credential{}, nil
}

// RemoteURL parses the URL of a Repo or a slot.
func RemoteURL(raw string) (repourl.URL, error) {
	u, err := repourl.Parse(raw)
	switch {
	case err != nil:
		return u, err
	// It would be a path on the node, such as another namespace's cache.
	case u.Scheme == repourl.Local:
		return u, refusal.New(gitshelf.ErrForbidden, "a cluster cannot attach a local path").Fix("give the repository's https or ssh URL")
	case u.Password() != "":
		return u, refusal.Invalid("the URL of %s holds a password or token", u.Identity()).
			Fix("put that in a Secret with username and password, name it in secretRef, and use the URL %s", u)
	}
	return u, nil
}
