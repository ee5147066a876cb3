package login

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// recipe sets a provider up as docs/providers.md says.
type recipe struct {
	model      oidctest.Model
	flags, env []string
	// clients returns the registrations, given the cockpit's redirect and the one with the fixed port.
	clients                       func(cockpit, fixed string) []oidctest.Client
	fixedPort, noGroups, noDevice bool
}

const cockpitSecret = "the-cockpit's/secret+"

func entraRecipe(optionalClaim bool, flags ...string) recipe {
	return recipe{model: oidctest.EntraID(optionalClaim), flags: flags, clients: func(cockpit, _ string) []oidctest.Client {
		return []oidctest.Client{{ID: "cli", Redirects: []string{cockpit, "http://127.0.0.1/callback"}}}
	}}
}

func recipes() map[string]recipe {
	const dexScopes = "--oidc-scope=openid,profile,email,groups,offline_access"
	return map[string]recipe{
		"Entra ID":                   entraRecipe(true),
		"Entra ID, a trusted domain": entraRecipe(false, "--oidc-trust-email-domain=example.com"),
		"Okta": {model: oidctest.Okta(), fixedPort: true, clients: func(cockpit, fixed string) []oidctest.Client {
			return []oidctest.Client{{ID: "cli", Redirects: []string{cockpit, fixed}}}
		}},
		"Google": {
			model: oidctest.Google(), flags: []string{"--oidc-cockpit-client-id=web"}, noGroups: true, noDevice: true,
			env: []string{"GITSHELF_OIDC_COCKPIT_SECRET=" + cockpitSecret + "\n", "GITSHELF_OIDC_PUBLISHED_SECRET=desktop"},
			clients: func(cockpit, _ string) []oidctest.Client {
				return []oidctest.Client{{ID: "cli", Secret: "desktop"}, {ID: "web", Secret: cockpitSecret, Redirects: []string{cockpit}}}
			},
		},
		"Dex": {model: oidctest.Dex(), flags: []string{dexScopes}, fixedPort: true, clients: func(cockpit, fixed string) []oidctest.Client {
			return []oidctest.Client{{ID: "cli", Redirects: []string{cockpit, fixed, "/device/callback"}}}
		}},
		"Dex, two clients": {
			model: oidctest.Dex(), flags: []string{dexScopes, "--oidc-cockpit-client-id=web"},
			clients: func(cockpit, _ string) []oidctest.Client {
				return []oidctest.Client{{ID: "cli"}, {ID: "web", Redirects: []string{cockpit}}}
			},
		},
	}
}

// start makes the boss an admin by address.
func (r recipe) start(t *testing.T) platform {
	t.Parallel()
	issuer, port := oidctest.StartModel(t, r.model), portBelowTheEphemeral(t)
	flags := slices.Concat(r.flags, []string{"--oidc-issuer", issuer.URL, "--oidc-client-id=cli", "--oidc-admin", boss.Email})
	if r.fixedPort {
		flags = append(flags, "--oidc-callback-port", port)
	}
	p := startPlatformAt(t, issuer, testbed.Options{Flags: flags, Env: r.env})
	for _, client := range r.clients(p.URL+"/-/sign-in/callback", "http://127.0.0.1:"+port+"/callback") {
		issuer.Register(client)
	}
	return p
}

// portBelowTheEphemeral finds a free one that the kernel will not give to another test meanwhile.
func portBelowTheEphemeral(t *testing.T) string {
	for range 100 {
		port := strconv.Itoa(10_000 + rand.IntN(20_000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			expect.NoError(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}

var boss = oidctest.User{Subject: "u2", Name: "Test Admin", Email: "admin@example.com", Verified: true}

// cockpit signs in with a new browser, and returns the page at which that ends.
func (p platform) cockpit(user oidctest.User, wantStatus int) string {
	p.t.Helper()
	p.issuer.SignIn(user)
	browser := http.Client{Transport: p.transport, Jar: expect.Must(cookiejar.New(nil))}
	response, err := browser.Get(p.URL + "/-/sign-in/provider")
	expect.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	page := string(expect.Value(io.ReadAll(response.Body))(p.t))
	if response.StatusCode != wantStatus {
		p.t.Fatalf("signing in to the cockpit ended with %s:\n%s", response.Status, page)
	}
	return page
}

func (p platform) invite(user oidctest.User) {
	expect.Value(p.admin.SetMember(p.t.Context(), "acme", client.Grantee{Person: user.Email}, gitshelf.AccessRead))(p.t)
}

func (p platform) asAdmin(l *laptop, args ...string) *exec.Cmd {
	return with(l.gitshelf(args...), "GITSHELF_URL="+p.URL, "GITSHELF_TOKEN="+testbed.AdminToken, "GITSHELF_CA_FILE="+p.issuer.CAFile)
}

func TestProviders_byTheirRecipes(t *testing.T) {
	for name, r := range recipes() {
		t.Run(name, func(t *testing.T) {
			p := r.start(t)
			// The cockpit, for an admin by address.
			expect.Contains(t, p.cockpit(boss, http.StatusOK), boss.Name, "acme/app")
			expect.Equal(t, "the boss is an admin", expect.Value(p.admin.Person(t.Context(), boss.Email))(t).Admin, true)

			// The CLI, for someone invited by address, whose first token is soon refreshed.
			invited := oidctest.User{Subject: "u3", Name: "Test Guest", Email: "guest@example.com", Verified: true, Groups: []string{"design"}}
			p.invite(invited)
			l := p.laptop()
			l.visit = func(page string) error { return p.issuer.Approve(page, invited) }
			l.succeed(l.login(p.URL), "as Test Guest <guest@example.com>")
			l.Git("ls-remote", p.CloneURL("acme/app"))
			l.makeRefreshDue()
			before := p.issuer.Hits(oidctest.TokenPath)
			l.succeed(l.gitshelf("whoami"), invited.Email)
			expect.Equal(t, "refreshes", p.issuer.Hits(oidctest.TokenPath)-before, 1)
			expect.Equal(t, "the refresh worked", l.refreshIsFarOff(), true)
			account := expect.Value(p.admin.Person(t.Context(), invited.Email))(t)
			expect.Equal(t, "has the group", slices.Contains(account.Groups, "design"), !r.noGroups)

			// Both ways lead to one person, whom their address removes.
			expect.Contains(t, p.cockpit(invited, http.StatusOK), "acme/app")
			expect.Equal(t, "people", len(expect.Value(p.admin.ListPeople(t.Context()))(t)), 2)
			l.succeed(p.asAdmin(l, "person", "remove", invited.Email), "Removed Test Guest")
			l.Refused("was removed", "ls-remote", p.CloneURL("acme/app"))
			expect.Lacks(t, l.fail(l.gitshelf("whoami"), "gitshelf person restore"), "gitshelf login")
			expect.Contains(t, p.cockpit(invited, http.StatusUnauthorized), "was removed")

			if device := p.laptop(); r.noDevice {
				device.fail(device.login(p.URL, "--device"), "does not allow this client the device flow", "--callback-port 7421")
			} else {
				device.succeed(device.login(p.URL, "--device"), "as Test Developer <developer@example.com>")
			}
			expect.Lacks(t, p.Log()+fmt.Sprint(expect.Value(p.admin.LoginInfo(t.Context()))(t)), cockpitSecret)
		})
	}
}

func (l *laptop) makeRefreshDue() {
	saved := expect.Value(os.ReadFile(l.loginsFile()))(l.t)
	expect.NoError(l.t, os.WriteFile(l.loginsFile(), refreshAt.ReplaceAll(saved, []byte(`"refreshAt": "2001-01-01T00:00:00Z"`)), 0o600))
}

var refreshAt = regexp.MustCompile(`"refreshAt": "(.+?)"`)

// refreshIsFarOff is false after a refresh that failed, which is tried again in a minute.
func (l *laptop) refreshIsFarOff() bool {
	saved := expect.Value(os.ReadFile(l.loginsFile()))(l.t)
	return time.Until(expect.Value(time.Parse(time.RFC3339, string(refreshAt.FindSubmatch(saved)[1])))(l.t)) > 10*time.Minute
}

func TestProviders_anAddressThatNobodyVouchesForGainsNothing(t *testing.T) {
	for name, r := range map[string]recipe{"Entra ID without the claim": entraRecipe(false), "Entra ID": entraRecipe(true), "Okta": recipes()["Okta"]} {
		t.Run(name, func(t *testing.T) {
			p, claimant := r.start(t), boss
			claimant.Verified = false
			p.invite(claimant)
			expect.Lacks(t, p.cockpit(claimant, http.StatusOK), "acme/app")
			l := p.laptop()
			l.visit = func(page string) error { return p.issuer.Approve(page, claimant) }
			l.succeed(l.login(p.URL), "vouches for no email address of yours")
			l.Refused("403", "ls-remote", p.CloneURL("acme/app"))
		})
	}
}

func TestProviders_theCockpitSignsInWhileUserinfoIsDown(t *testing.T) {
	p := recipes()["Okta"].start(t)
	p.issuer.Down(oidctest.UserinfoPath)
	page := p.cockpit(boss, http.StatusOK)
	expect.Contains(t, page, boss.Name)
	expect.Lacks(t, page, "acme/app")

	p.issuer.Up()
	expect.Contains(t, p.cockpit(boss, http.StatusOK), "acme/app")

	// An outage does not take away what userinfo said before.
	p.issuer.Down(oidctest.UserinfoPath)
	expect.Contains(t, p.cockpit(boss, http.StatusOK), "acme/app")
	expect.Equal(t, "requests for userinfo", p.issuer.Hits(oidctest.UserinfoPath), 3)
	expect.Equal(t, "people", len(expect.Value(p.admin.ListPeople(t.Context()))(t)), 1)
}

func TestProviders_aRemovalThatMissesFails(t *testing.T) {
	p := entraRecipe(false).start(t)
	p.invite(developer)
	l := p.loggedIn() // by their group
	people := expect.Value(p.admin.ListPeople(t.Context()))(t)
	own := people[slices.IndexFunc(people, func(account gitshelf.Account) bool { return account.Subject == developer.Subject })]
	personal := expect.Value(p.admin.CreatePersonalToken(t.Context(), own.ID, client.SecretRequest{}))(t).Token

	for range 2 {
		expect.Lacks(t, l.fail(p.asAdmin(l, "person", "remove", developer.Email), "keeps its access", "gitshelf person remove "+own.ID), "Removed")
	}
	l.Refused("was removed", "fetch")
	withToken := func() *exec.Cmd { return with(p.asAdmin(l, "whoami"), "GITSHELF_TOKEN="+personal) }
	l.succeed(withToken())
	l.succeed(p.asAdmin(l, "person", "remove", own.ID), "Removed")
	l.fail(withToken())

	// Someone who is removed before their first sign-in stays out.
	p.invite(boss)
	l.succeed(p.asAdmin(l, "person", "remove", boss.Email), "Removed", "never signed in")
	expect.Contains(t, p.cockpit(boss, http.StatusUnauthorized), "was removed")
}

func TestProviders_groupsOverageIsRefusedAloud(t *testing.T) {
	p := entraRecipe(true).start(t)
	l, joiner := p.loggedIn(), developer
	for i := range 200 {
		joiner.Groups = append(slices.Clip(joiner.Groups), fmt.Sprint("group-", i))
	}
	l.visit = func(page string) error { return p.issuer.Approve(page, joiner) }
	l.fail(l.login(p.URL), "left the groups out", "assigned to this application")
	expect.Contains(t, p.cockpit(joiner, http.StatusUnauthorized), "left the groups out")
	expect.Equal(t, "the groups of their tokens and keys", expect.Value(p.admin.Person(t.Context(), developer.Email))(t).Groups, developer.Groups)
}
