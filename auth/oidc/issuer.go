// Package oidc verifies the JWTs of one OpenID provider. It contacts the
// provider only when a JWT needs it to, so an outage holds up nothing else.
package oidc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// algorithms are those with public keys.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

const signInAgain = "sign in again: gitshelf login URL"

// Config names the provider and what its JWTs must say.
type Config struct {
	URL string
	// KeysURL, unless empty, takes the place of discovery.
	KeysURL string
	// Audiences are those of which a JWT must name one.
	Audiences   []string
	GroupsClaim string
	// TrustedEmailDomains are those whose addresses are verified unless the provider denies it.
	TrustedEmailDomains []string
	// Client is the one for a browser's login.
	Client Client
	// Transport is http.DefaultTransport when nil.
	Transport http.RoundTripper
	Now       func() time.Time
}

// Issuer is safe for concurrent use.
type Issuer struct {
	config    Config
	keys      *keyCache
	checks    oidc.Config
	endpoints atomic.Pointer[endpoints]
}

// New makes no request.
func New(config Config) *Issuer {
	i := &Issuer{config: config, keys: newKeyCache(config), checks: oidc.Config{
		SkipClientIDCheck: true, // it takes only one audience
		Now:               config.Now,
	}}
	for _, algorithm := range algorithms {
		i.checks.SupportedSigningAlgs = append(i.checks.SupportedSigningAlgs, string(algorithm))
	}
	return i
}

// Verify returns what a JWT proves of a person. It refuses with gitshelf.ErrUnavailable
// when only the provider could tell, since a 401 makes git erase a credential.
func (i *Issuer) Verify(ctx context.Context, jwt string) (Claims, error) {
	return i.verifyPerson(ctx, jwt, i.config.Audiences)
}

func (i *Issuer) verifyPerson(ctx context.Context, jwt string, audiences []string) (Claims, error) {
	token, err := i.verify(ctx, i.checks, jwt, audiences, signInAgain)
	if err != nil {
		return Claims{}, err
	}
	return i.claimsOf(token)
}

// verify drops the libraries' errors, as they may quote the JWT. getAnother is the fix for one that will not do.
func (i *Issuer) verify(ctx context.Context, checks oidc.Config, jwt string, audiences []string, getAnother string) (*oidc.IDToken, error) {
	signature := &signatureCheck{keys: i.keys}
	token, err := oidc.NewVerifier(i.config.URL, signature, &checks).Verify(ctx, jwt)
	if signature.outage != nil {
		return nil, fmt.Errorf("%w: %w", refusal.New(gitshelf.ErrUnavailable, "the server cannot get the keys of the identity provider %s", i.config.URL).
			Fix("try again in a few seconds, or use a personal token; the server's log has the cause"), signature.outage)
	}
	if expired, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		return nil, refuse("the JWT expired at %s", expired.Expiry.UTC().Format(time.RFC3339)).Fix("%s", getAnother)
	}
	switch {
	case err != nil || token.Subject == "":
		return nil, refuse("the JWT was altered, is not valid yet, names nobody, or has a key that %s does not publish", i.config.URL).Fix("%s", getAnother)
	case !slices.ContainsFunc(token.Audience, func(audience string) bool { return slices.Contains(audiences, audience) }):
		return nil, refuse("the JWT is meant for another service").Fix("get one for the audience %s, or %s", audiences[0], getAnother)
	}
	return token, nil
}

func refuse(format string, args ...any) refusal.Draft {
	return refusal.New(gitshelf.ErrUnauthenticated, format, args...)
}

// signatureCheck is the oidc.KeySet of one verification.
type signatureCheck struct {
	keys   *keyCache
	outage error
}

var errBadSignature = errors.New("no published key made the signature")

func (c *signatureCheck) VerifySignature(ctx context.Context, jwt string) ([]byte, error) {
	arrived := time.Now()
	signed, err := jose.ParseSignedCompact(jwt, algorithms)
	if err != nil {
		return nil, err
	}
	payload, known := verifyWith(c.keys.cached(ctx), signed)
	if payload != nil {
		return payload, nil
	}
	keys, err := c.keys.fetchedAfter(ctx, arrived)
	if err != nil && !known {
		c.outage = err
	}
	payload, _ = verifyWith(keys, signed)
	if payload == nil {
		return nil, errBadSignature
	}
	return payload, nil
}

// verifyWith returns the payload if one of keys signed it. known says that one
// has the id which it names.
func verifyWith(keys []jose.JSONWebKey, signed *jose.JSONWebSignature) (payload []byte, known bool) {
	id := signed.Signatures[0].Header.KeyID
	for _, key := range keys {
		if id != "" && key.KeyID != id {
			continue
		}
		known = id != ""
		if payload, err := signed.Verify(key); err == nil {
			return payload, known
		}
	}
	return nil, known
}

// IsSafe reports whether what is fetched from u cannot be changed on its way.
func IsSafe(u *url.URL) bool {
	host := u.Hostname()
	return u.Scheme == "https" && host != "" || u.Scheme == "http" && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
