package oidctest

import (
	"net/url"
	"slices"
	"testing"

	"github.com/zitadel/oidc/v3/pkg/oidc"
)

// Model is how a real provider differs from the plain one, by its documentation or source.
// A model's access tokens are opaque, and it has only the clients that a test registers.
type Model struct {
	// idToken and userinfo are what each says of a user.
	idToken  func(user User, scopes []string) Claims
	userinfo func(user User) Claims
	// scopes are those that it lists, and it refuses any other.
	scopes []string
	// redirects says whether a client may have the browser return to uri.
	redirects func(client Client, uri string) bool
	// devices says whether a client may use the device flow. Nil means that all may.
	devices func(client Client) bool
	// refreshesUnasked gives an installed program a refresh token without offline_access.
	refreshesUnasked bool
}

// Client is a registration at a model.
type Client struct {
	ID string
	// Secret, unless empty, must come with every request for tokens.
	Secret    string
	Redirects []string
}

// StartModel is StartTLS for a provider that behaves like a real one.
func StartModel(t testing.TB, model Model) *Provider { return startTLS(t, &model) }

// Register adds or replaces a client of a model.
func (p *Provider) Register(client Client) {
	defer p.lock()()
	p.clients[client.ID] = client
}

var usualScopes = []string{oidc.ScopeOpenID, oidc.ScopeProfile, oidc.ScopeEmail, oidc.ScopeOfflineAccess}

// EntraID follows Microsoft's pages on ID token claims, optional claims, the UserInfo endpoint and redirect
// URIs. Nothing has email_verified. optionalClaim adds xms_edov, as an admin can for an application.
func EntraID(optionalClaim bool) Model {
	const overage = 200
	return Model{
		idToken: func(user User, _ []string) Claims {
			claims := user.claims().without("email_verified")
			if optionalClaim {
				claims["xms_edov"] = user.Verified
			}
			if len(user.Groups) > overage {
				claims["_claim_names"] = Claims{"groups": "src1"}
				claims["_claim_sources"] = Claims{"src1": Claims{"endpoint": "https://graph.invalid/getMemberObjects"}}
				return claims.without("groups")
			}
			return claims
		},
		userinfo: func(user User) Claims { return user.claims().without("email_verified", "groups") },
		scopes:   usualScopes,
		redirects: func(client Client, uri string) bool {
			return isListed(client, uri) || isLoopback(uri) && isListed(client, withoutPort(uri))
		},
	}
}

// Okta follows its articles on thin ID tokens and on redirect URIs. It is a custom
// authorization server, whose groups claim is set to be in the ID token always.
func Okta() Model {
	return Model{
		idToken:  func(user User, _ []string) Claims { return user.claims().without("email_verified") },
		userinfo: User.claims, scopes: usualScopes, redirects: isListed,
	}
}

// Google follows its discovery document and its guides for desktop apps and devices. A client that
// lists no redirects is of the type Desktop app, and any other a Web application. Give each a secret.
func Google() Model {
	claims := func(user User) Claims { return user.claims().without("groups") }
	return Model{
		idToken:  func(user User, _ []string) Claims { return claims(user) },
		userinfo: claims, scopes: []string{oidc.ScopeOpenID, oidc.ScopeEmail, oidc.ScopeProfile},
		redirects: isListedOrAnyLoopback, devices: func(Client) bool { return false }, refreshesUnasked: true,
	}
}

// Dex follows its validateRedirectURI: a public client that lists a redirect
// loses the loopback ones and the device flow's, unless it lists those too.
func Dex() Model {
	return Model{
		idToken: func(user User, scopes []string) Claims {
			if !slices.Contains(scopes, "groups") {
				user.Groups = nil
			}
			return user.claims()
		},
		userinfo: User.claims, scopes: append([]string{"groups"}, usualScopes...), redirects: isListedOrAnyLoopback,
		devices: func(client Client) bool { return len(client.Redirects) == 0 || isListed(client, "/device/callback") },
	}
}

func (c Claims) without(names ...string) Claims {
	for _, name := range names {
		delete(c, name)
	}
	return c
}

func isListed(client Client, uri string) bool { return slices.Contains(client.Redirects, uri) }

func isListedOrAnyLoopback(client Client, uri string) bool {
	return isListed(client, uri) || len(client.Redirects) == 0 && isLoopback(uri)
}

func isLoopback(uri string) bool {
	u, err := url.Parse(uri)
	return err == nil && u.Scheme == "http" && u.Hostname() == "127.0.0.1"
}

func withoutPort(uri string) string {
	u, err := url.Parse(uri)
	if err != nil {
		return uri
	}
	u.Host = u.Hostname()
	return u.String()
}
