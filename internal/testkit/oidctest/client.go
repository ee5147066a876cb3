package oidctest

import (
	"time"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// client is a native application without a secret.
type client struct {
	Client
	lifetime time.Duration
	tokens   op.AccessTokenType
}

func (c client) GetID() string { return c.ID }

// The library ignores the port of a loopback address, as RFC 8252 asks.
func (c client) RedirectURIs() []string {
	return append([]string{
		"http://127.0.0.1", "http://127.0.0.1/", "http://127.0.0.1/callback", "http://127.0.0.1/-/sign-in/callback", "http://127.0.0.1/git/-/sign-in/callback",
	}, c.Redirects...)
}

func (client) GrantTypes() []oidc.GrantType {
	return []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeRefreshToken, oidc.GrantTypeDeviceCode}
}

func (client) PostLogoutRedirectURIs() []string      { return nil }
func (client) ApplicationType() op.ApplicationType   { return op.ApplicationTypeNative }
func (client) AuthMethod() oidc.AuthMethod           { return oidc.AuthMethodNone }
func (client) ResponseTypes() []oidc.ResponseType    { return []oidc.ResponseType{oidc.ResponseTypeCode} }
func (client) LoginURL(id string) string             { return loginPath + "?id=" + id }
func (c client) AccessTokenType() op.AccessTokenType { return c.tokens }
func (c client) IDTokenLifetime() time.Duration      { return c.lifetime }
func (client) DevMode() bool                         { return false }
func (client) IsScopeAllowed(scope string) bool      { return scope == "groups" }
func (client) IDTokenUserinfoClaimsAssertion() bool  { return true }
func (client) ClockSkew() time.Duration              { return 0 }

func (client) RestrictAdditionalIdTokenScopes() func([]string) []string     { return allScopes }
func (client) RestrictAdditionalAccessTokenScopes() func([]string) []string { return allScopes }

func allScopes(scopes []string) []string { return scopes }

// login is an authorization request, and then the session that it began.
type login struct {
	id, subject string
	audience    []string
	authTime    time.Time
	request     oidc.AuthRequest
}

func (l *login) GetID() string                      { return l.id }
func (*login) GetACR() string                       { return "" }
func (*login) GetAMR() []string                     { return nil }
func (l *login) GetAudience() []string              { return l.audience }
func (l *login) GetAuthTime() time.Time             { return l.authTime }
func (l *login) GetClientID() string                { return l.request.ClientID }
func (l *login) GetNonce() string                   { return l.request.Nonce }
func (l *login) GetRedirectURI() string             { return l.request.RedirectURI }
func (l *login) GetResponseType() oidc.ResponseType { return l.request.ResponseType }
func (l *login) GetResponseMode() oidc.ResponseMode { return l.request.ResponseMode }
func (l *login) GetScopes() []string                { return l.request.Scopes }
func (l *login) SetCurrentScopes(scopes []string)   { l.request.Scopes = scopes }
func (l *login) GetState() string                   { return l.request.State }
func (l *login) GetSubject() string                 { return l.subject }
func (l *login) Done() bool                         { return l.subject != "" }

func (l *login) GetCodeChallenge() *oidc.CodeChallenge {
	if l.request.CodeChallenge == "" {
		return nil
	}
	return &oidc.CodeChallenge{Challenge: l.request.CodeChallenge, Method: l.request.CodeChallengeMethod}
}

type device struct {
	op.DeviceAuthorizationState
	userCode string
}
