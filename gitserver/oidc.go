package gitserver

import (
	"github.com/gitshelf/gitshelf/auth"
)

// OIDCConfig names the identity provider whose JWTs stand for people. The zero
// value names none.
type OIDCConfig struct {
	// Issuer is the provider's URL, exactly as its JWTs spell it.
	Issuer string
	// Audience and ClientID are the two audiences that a JWT may be for. At
	// least one is set. ClientID is also the public client that logins use.
	Audience, ClientID string
	// Scopes are what a login asks for: openid, profile, email and
	// offline_access when nil.
	Scopes []string
	// GroupsClaim is "groups" when empty. Dots reach into an object.
	GroupsClaim string
	// Admins administer the server. Each is a verified email address,
	// "sub:SUBJECT" or "group:NAME".
	Admins []string
}

// check finds what is wrong before anything is written.
func (c OIDCConfig) check() error { return auth.OIDC(c).Check() }
