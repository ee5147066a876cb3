package access

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (w world) mintWith(issuer, demand string) gitshelf.IssuedToken {
	w.t.Helper()
	request := gitshelf.TokenRequest{Demand: demand, Access: gitshelf.AccessRead, TTL: time.Minute}
	token, err := w.Client(issuer).CreateToken(w.t.Context(), app, request)
	expect.NoError(w.t, err)
	return token
}

func (w world) revocations(id string) (count int) {
	for _, event := range w.Events(app, gitshelf.EventTokenRevoked) {
		if event.Grant.ID == id {
			count++
		}
	}
	return count
}

func TestDemandTokens_endWithTheRightToMint(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	person := func(name string) client.Grantee { return client.Grantee{Person: name + "@example.com"} }
	leads := client.Grantee{Group: "leads"}
	expect.Must(w.API.SetMember(ctx, app, leads, gitshelf.AccessAdmin))
	operator := w.person("operator")
	expect.Must(w.API.SetAdmin(ctx, "operator@example.com", true))
	service, laptop := w.service("acme"), w.member("laptop", app, gitshelf.AccessAdmin)
	bystander := w.mintWith(w.service("acme"), "bystander")

	for _, loss := range []struct {
		name, issuer string
		happen       func() error
	}{
		{"service-token-revoked", service, func() error {
			return w.API.RevokeServiceToken(ctx, "acme", w.whoami(service).Actor.Token)
		}},
		{"personal-token-revoked", laptop, func() error {
			return w.API.RevokePersonalToken(ctx, "laptop@example.com", w.whoami(laptop).Actor.Token)
		}},
		{"member-removed", w.member("left", app, gitshelf.AccessAdmin), func() error {
			return w.API.RemoveMember(ctx, app, person("left"))
		}},
		{"member-demoted", w.member("demoted", "acme", gitshelf.AccessAdmin), func() error {
			_, err := w.API.SetMember(ctx, "acme", person("demoted"), gitshelf.AccessWrite)
			return err
		}},
		{"group-removed", w.idp.Mint(user("lead", "leads")), func() error { return w.API.RemoveMember(ctx, app, leads) }},
		{"person-removed", w.member("gone", app, gitshelf.AccessAdmin), func() error {
			return w.API.RemovePerson(ctx, "gone@example.com")
		}},
		{"admin-demoted", operator, func() error {
			_, err := w.API.SetAdmin(ctx, "operator@example.com", false)
			return err
		}},
	} {
		token := w.mintWith(loss.issuer, loss.name)
		w.expect("before "+loss.name, token.Token, http.StatusOK)
		expect.NoError(t, loss.happen())
		w.expect("after "+loss.name, token.Token, http.StatusUnauthorized)
		if count := w.revocations(token.ID); count != 1 {
			t.Errorf("%s: %d token.revoked events", loss.name, count)
		}
		if _, err := w.API.RenewToken(ctx, app, token.ID, 0); err == nil {
			t.Errorf("%s: the token can be renewed", loss.name)
		}
	}
	w.expect("another issuer's token", bystander.Token, http.StatusOK)
}

func TestDemandTokens_outlastTheLossOfOneOfTwoRights(t *testing.T) {
	w := newWorld(t)
	token := w.mintWith(w.member("ada", app, gitshelf.AccessAdmin), "work")
	w.grant("acme", "ada", gitshelf.AccessAdmin)
	w.grant(app, "ada", gitshelf.AccessRead)
	w.expect("while she is the organisation's admin", token.Token, http.StatusOK)
	w.grant("acme", "ada", gitshelf.AccessRead)
	w.grant("acme", "ada", gitshelf.AccessAdmin)
	w.expect("once the right is back", token.Token, http.StatusUnauthorized)
}

func TestDemandTokens_endWhenTheirIssuerLeavesAGroup(t *testing.T) {
	w := worldOf(t, oidctest.Start(t), "--oidc-admin", "group:operators")
	earlier := w.idp.Mint(user("ada", "operators"))
	token := w.mintWith(earlier, "work")
	w.whoami(w.idp.Mint(user("ada")))
	w.expect("after a sign-in without the group", token.Token, http.StatusUnauthorized)
	_, err := w.Client(earlier).CreateToken(t.Context(), app, gitshelf.TokenRequest{Demand: "work", Access: gitshelf.AccessRead})
	expect.Refused(t, err, gitshelf.ErrForbidden, "sign in again")
}

func TestServiceTokens_rotateWithoutStoppingASandbox(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	old, next := w.service("acme"), w.service("acme")
	longer, shorter, forgotten := w.mintWith(old, "a"), w.mintWith(old, "b"), w.mintWith(old, "c")
	renewed := expect.Must(w.Client(next).RenewToken(ctx, app, longer.ID, time.Hour))
	expect.Must(w.Client(next).RenewToken(ctx, app, shorter.ID, 30*time.Second))

	listed := expect.Must(w.API.ListServiceTokens(ctx, "acme", client.SecretFilter{}))
	if listed[0].DemandTokens != 1 || listed[1].DemandTokens != 2 || listed[0].CreatedBy.Token != "admin" {
		t.Errorf("the service tokens are listed as %+v", listed)
	}
	expect.NoError(t, w.API.RevokeServiceToken(ctx, "acme", listed[0].ID))
	w.expect("the renewed secret", renewed.Token, http.StatusOK)
	w.expect("the secret that a pod may still have", longer.Token, http.StatusOK)
	w.expect("one renewed for less than it had left", shorter.Token, http.StatusOK)
	w.expect("one that was not renewed", forgotten.Token, http.StatusUnauthorized)
	if output := w.cli("token list " + app); strings.Count(output, listed[1].ID) != 2 {
		t.Errorf("the list does not name the new issuer twice:\n%s", output)
	}
}

func (w world) cli(arguments string) string {
	shell := testbed.NewRepo(w.t)
	shell.Env = append(shell.Env, "GITSHELF_URL="+w.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	return shell.Shell("gitshelf " + arguments)
}

func TestPeople_removalNamesTheirServiceTokens(t *testing.T) {
	w := newWorld(t)
	ada := w.Client(w.member("ada", "acme", gitshelf.AccessAdmin))
	hers := expect.Must(ada.CreateServiceToken(t.Context(), "acme", client.SecretRequest{Name: "backend"}))
	w.service("acme")
	if output := w.cli("service-token list acme"); strings.Count(output, "ada@example.com") != 1 {
		t.Errorf("the list does not name her once:\n%s", output)
	}

	output := w.cli("person remove ada@example.com")
	_, command, _ := strings.Cut(output, "  gitshelf ")
	if strings.Count(output, "service-token revoke") != 1 || !strings.Contains(command, "backend") {
		t.Fatalf("want her one token named:\n%s", output)
	}
	w.expect("her service token", hers.Token, http.StatusOK)
	w.cli(command)
	w.expect("after the command that was printed", hers.Token, http.StatusUnauthorized)
}
