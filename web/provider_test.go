package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

// providerLogin is a server whose provider has Ada signed in.
type providerLogin struct {
	*webtest.Server
	t   *testing.T
	idp *oidctest.Provider
}

func startWithProvider(t *testing.T) providerLogin {
	idp := oidctest.Start(t)
	idp.SignIn(oidctest.User{Subject: "ada", Name: "Ada", Email: webtest.Email("Ada"), Verified: true, Groups: []string{"eng"}})
	s := webtest.Start(t, gitserver.Config{PublicURL: "/git", OIDC: gitserver.OIDCConfig{Issuer: idp.URL, ClientID: oidctest.ClientID}})
	return providerLogin{s, t, idp}
}

// callback starts a login, lets tamper change what the provider is asked, and
// returns the link that the provider sends the visitor back to.
func (s providerLogin) callback(v *webtest.Visitor, tamper func(url.Values)) string {
	defer func() { v.Client.CheckRedirect = nil }()
	at := must(url.Parse(withoutRedirects(v).Get(s.URL.At("sign-in", "provider")).Header.Get("Location")))(s.t)
	asked := at.Query()
	tamper(asked)
	for at.RawQuery = asked.Encode(); strings.HasPrefix(at.String(), s.idp.URL+"/"); {
		response, err := v.Client.Get(at.String())
		if err != nil {
			s.t.Fatal(err)
		}
		_ = response.Body.Close()
		at = must(response.Location())(s.t)
	}
	return at.RequestURI()
}

func TestProvider_signsInUntilThePersonIsRemoved(t *testing.T) {
	s := startWithProvider(t)
	must(s.API.SetMember(t.Context(), "acme", client.Grantee{Group: "eng"}, gitshelf.AccessRead))(t)
	v, wanted := s.Visitor(), s.URL.Settings(webtest.Project)
	page := v.Get(strings.TrimPrefix(v.Get(wanted).Find("#provider").AttrOr("href", ""), s.Web.URL)).Want(http.StatusOK)
	wantEqual(t, "where it ends", page.Link, wanted)
	wantSignedIn(t, s.Server, v, "Ada")

	check(t, s.API.RemovePerson(t.Context(), webtest.Email("Ada")))
	refused := s.Visitor()
	refused.Get(s.callback(refused, func(url.Values) {})).Want(http.StatusUnauthorized).WantText("was removed")
	must(s.API.RestorePerson(t.Context(), webtest.Email("Ada")))(t)
	wantSignedIn(t, s.Server, v, "")
}

func TestProvider_refusals(t *testing.T) {
	s := startWithProvider(t)
	s.idp.Down()
	s.Visitor().Get(s.URL.At("sign-in", "provider")).Want(http.StatusServiceUnavailable).WantText("cannot reach the identity provider", "Token")
	s.idp.Up()

	for parameter, want := range map[string]string{"state": "not the last one started", "nonce": "for another login", "code_challenge": "refused the login"} {
		v := s.Visitor()
		v.Get(s.callback(v, func(asked url.Values) { asked.Set(parameter, strings.Repeat("a", 43)) })).Want(http.StatusUnauthorized).WantText(want)
		wantSignedIn(t, s.Server, v, "")
	}

	v := s.Visitor()
	link := s.callback(v, func(url.Values) {})
	s.Visitor().Get(link).Want(http.StatusUnauthorized).WantText("in this browser")
	v.Get(s.URL.With(link, "error", webtest.Hostile)).Want(http.StatusUnauthorized).WantText("The identity provider answered")
	v.Get(link).Want(http.StatusUnauthorized)
	code := must(url.Parse(link))(t).Query().Get("code")
	wantEqual(t, "the log has the code", strings.Contains(s.Log.String(), code), false)
}
