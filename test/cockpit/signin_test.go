package cockpit

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestSignIn_byLinkAndOut(t *testing.T) {
	s := start(t, gitserver.Config{})
	link := strings.TrimPrefix(expect.Value(s.Embedded.CreateCockpitLink(t.Context()))(t).URL, s.URL)
	b := s.visit()
	b.open(link)
	if at := b.path(); at != "/-/sign-in/link" {
		t.Errorf("the address is still %s", at)
	}
	b.shoot("sign-in-link")
	b.arrive(http.StatusOK, chromedp.KeyEvent(kb.Enter))
	b.wantText(project)
	if cookies := eval[string](b, "document.cookie"); cookies != "" {
		t.Errorf("a script can read %s", cookies)
	}

	b.click(".viewer")
	b.follow("header form button")
	b.wantText("You are signed out")
	b.open(link)
	b.followTo(http.StatusUnauthorized, "#link button")
	b.wantText("The link has been used")
}

func TestSignIn_byProviderFromACloneURL(t *testing.T) {
	idp := oidctest.Start(t)
	idp.SignIn(oidctest.User{Subject: "ada", Name: people[0]})
	s := start(t, gitserver.Config{PublicURL: "/git", OIDC: gitserver.OIDCConfig{Issuer: idp.URL, ClientID: oidctest.ClientID, Admins: []string{"sub:ada"}}})
	b := s.visit()
	b.allow(idp.URL)
	b.open("/" + project + ".git")
	b.shoot("sign-in")
	b.follow("#provider")
	if at, who := b.path(), b.text(".viewer"); at != home || who != people[0] {
		t.Errorf("%q is at %s", who, at)
	}
}

// The other site is on the same host, where SameSite does not hold the cookie back.
func TestForm_fromAnotherSiteIsRefused(t *testing.T) {
	s := start(t, gitserver.Config{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><form method="post" action="%s/-/new"><input name="org" value="acme"><input name="name" value="forged"><button>Go</button></form>`, s.URL)
	}))
	defer other.Close()
	b := s.signIn(testbed.AdminToken)
	b.allow(other.URL)
	b.arrive(http.StatusOK, chromedp.Navigate(other.URL))
	b.followTo(http.StatusForbidden, "button")
	b.wantText("not sent from this site")
}
