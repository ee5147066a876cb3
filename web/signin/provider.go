package signin

import (
	"crypto/subtle"
	"encoding/json"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

const (
	loginCookie   = "login"
	loginLifetime = 15 * time.Minute
	// maxNextBytes keeps the cookie within what a browser stores.
	maxNextBytes = 1500
)

// pending is a login under way. The browser holds it, sealed, so any replica can finish it.
type pending struct {
	auth.Login
	Next      string
	ExpiresAt time.Time
}

func offersProvider(r *frame.Request) bool {
	return r.Service.People.LoginInfo().ClientID != "" && r.PublicURL != ""
}

func absolute(r *frame.Request) paths.URLs { return paths.URLs{Prefix: r.PublicURL} }

func leaveForProvider(r *frame.Request) (string, error) {
	if !offersProvider(r) {
		return "", refusal.New(gitshelf.ErrNotFound, "this server has no single sign-on").
			Fix("use a token, or start the server with --oidc-issuer, --oidc-client-id and --public-url")
	}
	login, providerURL, err := r.Authority.BeginLogin(r.Context(), absolute(r).At("sign-in", "callback"))
	if err != nil {
		return "", err
	}
	started := pending{Login: login, ExpiresAt: time.Now().Add(loginLifetime)}
	if next := r.Query("next"); len(next) <= maxNextBytes {
		started.Next = next
	}
	text, err := json.Marshal(started)
	r.Keep(loginCookie, string(text), loginLifetime)
	return providerURL, err
}

func returnFromProvider(r *frame.Request) (string, error) {
	var started pending
	err := json.Unmarshal([]byte(r.Take(loginCookie)), &started)
	if err != nil || time.Now().After(started.ExpiresAt) || subtle.ConstantTimeCompare([]byte(started.State), []byte(r.Query("state"))) != 1 {
		return "", refusal.New(gitshelf.ErrUnauthenticated, "this login was not the last one started in this browser, or took too long").Fix("sign in again")
	}
	if code := r.Query("error"); code != "" {
		return "", refusal.New(gitshelf.ErrUnauthenticated, "the identity provider answered %.50q", code).
			Fix("sign in again, or ask its admin to let you use this application")
	}
	caller, err := r.Authority.FinishLogin(r.Context(), started.Login, r.Query("code"))
	if err != nil {
		return "", err
	}
	return enter(r, caller, started.Next)
}
