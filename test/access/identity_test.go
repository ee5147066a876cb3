package access

import (
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func demandFor(name string) gitshelf.TokenRequest {
	return gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessRead, Person: gitshelf.Person{Name: name, Email: name + "@example.com"}}
}

func TestPeople_removalAfterTheAddressChanged(t *testing.T) {
	w := newWorld(t)
	for name, later := range map[string]oidctest.Claims{
		"moved": {"email": "new@example.com"}, "denied": {"email_verified": false}, "silent": {"email_verified": nil},
	} {
		id, token := w.whoami(w.idp.Mint(user(name))).Account, w.Mint(app, demandFor(name)).Token
		email := w.whoami(w.idp.MintWith(user(name), later)).Actor.Person.Email
		if kept := email == user(name).Email; kept != (name == "silent") {
			t.Errorf("%s: the verified address is %q", name, email)
		}
		w.expect(name, token, 200)
		expect.NoError(w.t, w.API.RemovePerson(t.Context(), id))
		w.expect(name+", removed", token, 401)
	}
	_, err := w.API.CreateToken(t.Context(), app, demandFor("silent"))
	expect.Refused(w.t, err, gitshelf.ErrForbidden, "was removed")
}

func TestOIDC_onlyANewerJWTAddsGroups(t *testing.T) {
	w, start := newWorld(t, "--oidc-admin", "group:root"), time.Now().Unix()-60
	token := w.person("p")
	present := func(second int64, groups ...string) {
		w.whoami(w.idp.MintWith(user("p", groups...), oidctest.Claims{"iat": start + second}))
	}
	audit := func() string { return w.do(testbed.AdminToken, "GET", wire.Prefix+"/audit", "").body }
	present(1)
	before := audit()
	present(3)
	present(2, "root")
	w.expect("after an older JWT", token, 403)
	present(3, "root")
	w.expect("after one of the same second", token, 403)
	if after := audit(); after != before {
		t.Errorf("the audit log grew to %s", after)
	}
	present(4, "root")
	w.expect("after a newer one", token, 200)
	present(4)
	w.expect("after one of that second without the group", token, 403)
}

func TestPeople_removalHoldsForANewSubject(t *testing.T) {
	w, ctx := newWorld(t, "--oidc-admin", "p@example.com"), t.Context()
	id := w.whoami(w.idp.Mint(user("p"))).Account
	expect.NoError(w.t, w.API.RemovePerson(ctx, id))
	w.expect("without the address", w.idp.MintWith(user("p"), oidctest.Claims{"sub": "known", "email_verified": false}), 403)
	for _, subject := range []string{"new", "known"} {
		_, err := w.Client(w.idp.MintWith(user("p"), oidctest.Claims{"sub": subject})).ListKeys(ctx, wire.Me)
		expect.Refused(w.t, err, gitshelf.ErrUnauthenticated, "gitshelf person restore "+id)
	}
	expect.Must(w.API.RestorePerson(ctx, id))
	w.expect("restored", w.idp.MintWith(user("p"), oidctest.Claims{"sub": "new"}), 200)
}

// signInUnverified returns the account that a JWT without a verified address makes.
func (w world) signInUnverified(name string) string {
	return w.whoami(w.idp.MintWith(user(name), oidctest.Claims{"email_verified": false})).Account
}

func TestOIDC_aLateAddressAbsorbsTheInvitation(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.grant(app, "p", gitshelf.AccessRead)
	earlier, id, jwt := w.Mint(app, demandFor("p")).Token, w.signInUnverified("p"), w.idp.Mint(user("p"))
	w.expect("verified", jwt, 200)
	w.expect("a token minted for the invitee", earlier, 200)
	expect.NoError(w.t, w.API.RemoveMember(ctx, app, client.Grantee{Person: "p@example.com"}))
	w.expect("no longer a member", jwt, 403)

	expect.NoError(w.t, w.API.RemovePerson(ctx, id))
	w.expect("the invitee's token, after the removal", earlier, 401)
	_, err := w.API.CreateToken(ctx, app, demandFor("p"))
	expect.Refused(w.t, err, gitshelf.ErrForbidden, "was removed")
}

func TestOIDC_aLateAddressAbsorbsAnAddedPerson(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	personal, id := w.member("p", "acme", gitshelf.AccessRead), w.signInUnverified("p")
	w.expect("verified", w.idp.Mint(user("p")), 200)
	if holder := w.whoami(personal).Account; holder != id {
		t.Errorf("the token is of %s, want %s", holder, id)
	}
	expect.NoError(w.t, w.API.RemovePerson(ctx, "p@example.com"))
	expect.Must(w.API.RestorePerson(ctx, id))
	w.expect("the token, after a removal", personal, 401)
}

func TestOIDC_aLateAddressAbsorbsARemoval(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.person("p")
	expect.NoError(w.t, w.API.RemovePerson(ctx, "p@example.com"))
	id := w.signInUnverified("p")
	personal, jwt := expect.Must(w.API.CreatePersonalToken(ctx, id, client.SecretRequest{})).Token, w.idp.Mint(user("p"))
	w.expect("verified", jwt, 401)
	w.expect("their token", personal, 401)
	expect.Must(w.API.RestorePerson(ctx, "p@example.com"))
	w.expect("restored", jwt, 403)
	w.expect("their token, after that", personal, 401)
}
