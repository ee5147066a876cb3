// Package signin starts and ends sessions: by a token, a one-time link, or the
// identity provider.
package signin

import (
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

//go:embed *.html *.css *.js
var files embed.FS

// Register adds the pages to the site.
func Register(site *frame.Site) {
	group := site.Group(files, nil)
	page := frame.NewPage(group, "signin.html", "", load)
	link := frame.NewPage(group, "link.html", "", load)
	public := func(method, pattern string, handler frame.Handler) {
		site.Handle(frame.Route{Method: method, Pattern: pattern, Public: true}, handler)
	}
	public(http.MethodGet, "/sign-in", page.Show)
	public(http.MethodPost, "/sign-in", page.Form(byToken))
	public(http.MethodGet, "/sign-in/link", link.Show)
	public(http.MethodPost, "/sign-in/link", page.Form(byLink))
	public(http.MethodGet, "/sign-in/provider", page.Form(leaveForProvider))
	public(http.MethodGet, "/sign-in/callback", page.Form(returnFromProvider))
	public(http.MethodPost, "/sign-out", page.Form(signOut))
}

type view struct {
	// Action is where the token goes, and Provider starts the other way in, if there is one.
	Action, Provider string
}

func load(r *frame.Request) (view, error) {
	links, next := r.Site.URL, r.Query("next")
	v := view{Action: links.With(links.SignIn(), "next", next)}
	if r.HasProvider() {
		// The login must start on the host that it returns to, which gets its cookie.
		v.Provider = links.With(absolute(r).At("sign-in", "provider"), "next", next)
	}
	return v, nil
}

const useOwnToken = "paste a personal token or the admin token, or get a link: gitshelf cockpit"

func byToken(r *frame.Request) (string, error) {
	if r.Field("token") == "" {
		return "", refusal.Invalid("the token is empty").Fix(useOwnToken)
	}
	caller, err := r.Authority.Authenticate(r.Context(), r.Field("token"))
	// Unless its fix is about a person, it advises a demand's or a service's token, which this page refuses.
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok && refused.Code == gitshelf.ErrUnauthenticated && !strings.Contains(refused.Fix, "gitshelf person ") {
		return "", refusal.New(refused.Code, "%s", refused.Message).Fix(useOwnToken)
	}
	if err != nil {
		return "", err
	}
	return enter(r, caller, r.Query("next"))
}

func byLink(r *frame.Request) (string, error) {
	caller, err := r.Authority.RedeemLink(r.Context(), r.Field("secret"))
	if err != nil {
		return "", err
	}
	if r.Query("invited") == "" || caller.MintsUntil().IsZero() {
		return enter(r, caller, "")
	}
	r.Notify("Welcome. Your link is used up, so create a token here and keep it: it signs you in until %s at the latest. "+
		"Then ask an admin for a new link.", caller.MintsUntil().UTC().Format("2 January 2006"))
	return enter(r, caller, r.Site.URL.Account("tokens"))
}

// enter starts the session, and goes on to next only if that is a page of the cockpit.
func enter(r *frame.Request, caller auth.Caller, next string) (string, error) {
	home := r.Site.URL.Projects()
	if u, err := url.Parse(next); err != nil || !strings.HasPrefix(next, home) || strings.Contains(next, `\`) || path.Clean(u.Path) != u.Path {
		next = home
	}
	return next, r.StartSession(caller)
}

func signOut(r *frame.Request) (string, error) {
	if err := r.EndSession(); err != nil {
		return "", err
	}
	r.Notify("You are signed out.")
	return r.Site.URL.SignIn(), nil
}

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

func absolute(r *frame.Request) paths.URLs { return paths.URLs{Prefix: r.PublicURL} }

func leaveForProvider(r *frame.Request) (string, error) {
	if !r.HasProvider() {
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
