package access

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestOIDC_claims(t *testing.T) {
	idp := oidctest.StartTLS(t)
	w := worldOf(t, idp, "--ca-file", idp.CAFile, "--oidc-groups-claim", "realm.roles", "--oidc-admin", "Boss@example.com,sub:root")
	w.grant(app, "invited", gitshelf.AccessRead)
	expect.Must(w.API.SetMember(t.Context(), app, client.Grantee{Group: "dev"}, gitshelf.AccessRead))
	for _, step := range []struct {
		what, name string
		claims     oidctest.Claims
		status     int
	}{
		{"an unverified invitee", "invited", oidctest.Claims{"sub": "early", "email_verified": false}, 403},
		{"the invitee, verified as text", "invited", oidctest.Claims{"email_verified": "true"}, 200},
		{"a second subject with that email", "invited", oidctest.Claims{"sub": "late"}, 403},
		{"the invitee with a new email", "invited", oidctest.Claims{"email": "new@example.com"}, 200},
		{"an ID token", "invited", oidctest.Claims{"aud": oidctest.ClientID}, 200},
		{"another audience", "invited", oidctest.Claims{"aud": "other"}, 401},
		{"another issuer", "invited", oidctest.Claims{"iss": idp.URL + "/other"}, 401},
		{"expired", "invited", oidctest.Claims{"exp": time.Now().Unix() - 1}, 401},
		{"no subject", "invited", oidctest.Claims{"sub": ""}, 401},
		{"an unverified admin", "boss", oidctest.Claims{"email_verified": "false"}, 403},
		{"an admin by email", "boss", nil, 200},
		{"an admin by subject", "other", oidctest.Claims{"sub": "root"}, 200},
		{"a nested group", "dev", oidctest.Claims{"realm": oidctest.Claims{"roles": []string{"dev"}}}, 200},
		{"a group in another claim", "dev", oidctest.Claims{"groups": []string{"dev"}}, 403},
	} {
		w.expect(step.what, idp.MintWith(user(step.name), step.claims), step.status)
	}
}

func TestOIDC_personalTokenHasTheGroupsLastSeen(t *testing.T) {
	w := newWorld(t)
	expect.Must(w.API.SetMember(t.Context(), "acme", client.Grantee{Group: "dev"}, gitshelf.AccessRead))
	older := w.idp.MintWith(user("p", "dev"), oidctest.Claims{"iat": time.Now().Unix() - 60})
	token := expect.Must(w.Client(older).CreatePersonalToken(t.Context(), wire.Me, client.SecretRequest{TTL: gitshelf.MaxSecretTTL})).Token
	w.expect("in the group", token, 200)
	w.whoami(w.idp.Mint(user("p")))
	w.whoami(older)
	w.expect("out of it", token, 403)
}

func TestOIDC_rotationAndOutage(t *testing.T) {
	idp := oidctest.Start(t)
	idp.Down()
	w := worldOf(t, idp)
	personal, first := w.member("p", app, gitshelf.AccessRead), idp.Mint(user("p"))
	w.expect("a JWT before any keys", first, 503)
	w.expect("a personal token", personal, 200)
	w.expect("a demand token", w.Mint(app, gitshelf.TokenRequest{Demand: "d"}).Token, 200)
	idp.Up()
	testbed.Eventually(t, "the JWT works", func() bool { return w.do(first, "GET", wire.Prefix+"/whoami", "").status == http.StatusOK })

	idp.RotateKeys()
	second := idp.Mint(user("p"))
	w.expect("a new key, at the first try", second, 200)
	w.expect("the old key", first, 200)

	forged := oidctest.Start(t).MintWith(user("p"), oidctest.Claims{"iss": idp.URL})
	before := idp.Hits(oidctest.KeysPath)
	var burst sync.WaitGroup
	for range 50 {
		burst.Go(func() { w.expect("an unpublished key", forged, 401) })
	}
	burst.Wait()
	if fetches := idp.Hits(oidctest.KeysPath) - before; fetches > 10 {
		t.Errorf("50 requests made %d fetches", fetches)
	}

	idp.Down()
	idp.RotateKeys()
	w.expect("a key that could not be fetched", idp.Mint(user("p")), 503)
	w.expect("a cached key", second, 200)
	if strings.Contains(w.Log(), first) || strings.Contains(w.Log(), personal) {
		t.Error("the log holds a token")
	}
}

func TestOIDC_trustedEmailDomains(t *testing.T) {
	w := newWorld(t, "--oidc-trust-email-domain", "Work.example")
	for name, test := range map[string]struct {
		claims   oidctest.Claims
		verified bool
	}{
		"trusted":             {oidctest.Claims{"email": "a@work.EXAMPLE"}, true},
		"denied":              {oidctest.Claims{"email": "b@work.example", "email_verified": false}, false},
		"denied-by-entra":     {oidctest.Claims{"email": "c@work.example", "xms_edov": false}, false},
		"vouched-by-entra":    {oidctest.Claims{"email": "d@other.example", "xms_edov": true}, true},
		"another-domain":      {oidctest.Claims{"email": "e@other.example"}, false},
		"a-subdomain":         {oidctest.Claims{"email": "f@guests.work.example"}, false},
		"a-longer-name":       {oidctest.Claims{"email": "g@homework.example"}, false},
		"a-second-at":         {oidctest.Claims{"email": "h@other.example@work.example"}, false},
		"a-look-alike-letter": {oidctest.Claims{"email": "i@wor\u212a.example"}, false},
	} {
		claims := oidctest.Claims{"email_verified": nil}
		maps.Copy(claims, test.claims)
		expect.Equal(t, name, w.whoami(w.idp.MintWith(user(name), claims)).Actor.Person.Email != "", test.verified)
	}
}

func TestOIDC_anAddressIsVerifiedOnlyWhileItsDomainIsTrusted(t *testing.T) {
	w, ctx := newWorld(t, "--oidc-admin", "boss@example.com,proven@example.com", "--oidc-trust-email-domain=example.com"), t.Context()
	silent := func(name string) string { return w.idp.MintWith(user(name), oidctest.Claims{"email_verified": nil}) }
	w.grant(app, "invited", gitshelf.AccessRead)
	for _, token := range []string{silent("boss"), silent("invited"), silent("proven"), w.idp.Mint(user("proven")), silent("proven")} {
		w.expect("while it is trusted", token, 200)
	}
	w.whoami(silent("gone"))
	expect.NoError(t, w.API.RemovePerson(ctx, "gone@example.com"))
	personal := expect.Must(w.Client(silent("boss")).CreatePersonalToken(ctx, wire.Me, client.SecretRequest{})).Token
	w.Restart()
	w.expect("after a restart with the same trust", personal, 200)

	w.Flags = slices.DeleteFunc(w.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--oidc-trust") })
	w.Restart()
	w.grant(app, "boss", gitshelf.AccessRead)
	w.expect("the token of an admin by address, which was also made a member since", personal, 403)
	w.expect("their JWT", silent("boss"), 403)
	w.expect("an admin whom the provider once vouched for", silent("proven"), 200)
	w.expect("a removed person under a new subject", w.idp.MintWith(user("gone"), oidctest.Claims{"sub": "new"}), 401)
	w.expect("a membership that was taken up", silent("invited"), 200)
	invited := w.whoami(silent("invited"))
	expect.Equal(t, "that member's address", invited.Actor.Person.Email, "")
	expect.Contains(t, w.Log(), "gitshelf person remove "+invited.Account)
	w.whoami(w.idp.Mint(user("boss")))
	expect.Equal(t, "an admin once the provider vouches", w.whoami(personal).Admin, true)
}

func TestOIDC_userinfoSpeaksOnlyForItsOwnSubject(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.idp.Define(user("boss"))
	w.idp.Define(user("p"))
	api := w.Client(w.idp.MintWith(user("p"), oidctest.Claims{"email_verified": nil}))
	_, err := api.ConfirmEmail(ctx, w.idp.Mint(user("boss")))
	expect.Refused(t, err, gitshelf.ErrUnauthenticated, "another person's")
	_, err = api.ConfirmEmail(ctx, "two\nlines")
	expect.Refused(t, err, gitshelf.ErrInvalid, "not a token")
	expect.Equal(t, "after a token that the provider refuses", expect.Value(api.ConfirmEmail(ctx, "unknown"))(t).Actor.Person.Email, "")

	own := w.idp.Mint(user("p"))
	denied := w.Client(w.idp.MintWith(user("p"), oidctest.Claims{"email_verified": nil, "xms_edov": false}))
	expect.Equal(t, "with a JWT that denies the address", expect.Value(denied.ConfirmEmail(ctx, own))(t).Actor.Person.Email, "")
	w.idp.Down()
	outage := w.do(w.idp.MintWith(user("p"), oidctest.Claims{"email_verified": nil}), "PUT", wire.Prefix+"/login/email", `{"accessToken": "`+own+`"}`)
	expect.Equal(t, "in an outage", outage.status, http.StatusServiceUnavailable)
	w.idp.Up()
	expect.Equal(t, "after their own", expect.Value(api.ConfirmEmail(ctx, own))(t).Actor.Person.Email, user("p").Email)
	expect.Lacks(t, w.Log(), own)
}
