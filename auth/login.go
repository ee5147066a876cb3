package auth

import (
	"context"
	"crypto/rand"
	"slices"

	"golang.org/x/oauth2"

	"github.com/gitshelf/gitshelf/auth/oidc"
)

// Login is a browser's sign-in at the identity provider. It holds secrets.
type Login oidc.Login

// BeginLogin returns where to send a browser, which comes back to redirectURL
// with a state and a code. The state must then be the login's.
func (a *Authority) BeginLogin(ctx context.Context, redirectURL string) (_ Login, providerURL string, err error) {
	login := oidc.Login{
		ClientID: a.oidc.ClientID, RedirectURL: redirectURL,
		State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(),
	}
	// A session never refreshes, so nobody is asked to allow that.
	scopes := slices.DeleteFunc(slices.Clone(a.LoginInfo().Scopes), func(scope string) bool { return scope == "offline_access" })
	providerURL, err = a.issuer.LoginURL(ctx, login, scopes)
	return Login(login), providerURL, err
}

// FinishLogin says who signed in.
func (a *Authority) FinishLogin(ctx context.Context, login Login, code string) (Caller, error) {
	claims, err := a.issuer.Exchange(ctx, oidc.Login(login), code)
	if err != nil {
		return Caller{}, err
	}
	return a.claimant(ctx, claims)
}
