package settings_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// start signs in Ada, an admin of the organisation.
func start(t *testing.T, config gitserver.Config) (*webtest.Server, *webtest.Visitor) {
	s := webtest.Start(t, config)
	return s, s.SignIn(s.Person("Ada", "acme", gitshelf.AccessAdmin))
}

func TestGeneral(t *testing.T) {
	s, ada := start(t, gitserver.Config{Quota: 5 << 20})
	page := ada.Get(s.URL.Settings(webtest.Project)).Want(http.StatusOK).WantText(" of 5 MiB", s.Web.URL+"/acme/app.git")
	page.Submit("#rules", "authors", "flag").WantText("Saved.").Submit("#rules", "scan", "off")
	if project := must(s.Project(t.Context(), webtest.Project))(t); project.Authors != gitshelf.AuthorsFlag || project.SecretScan != gitshelf.SecretScanOff {
		t.Errorf("%+v", project)
	}
}

func TestMembers(t *testing.T) {
	s, ada := start(t, gitserver.Config{})
	for scope, link := range map[string]string{webtest.Project: s.URL.Settings(webtest.Project, "members"), "acme": s.URL.Org("acme")} {
		page := ada.Get(link).Submit("#add", "who", "nobody").Want(http.StatusNotFound).WantText("Fix: ")
		page = page.Submit("#add", "who", "bo@example.com").Want(http.StatusOK).WantText("has write access")
		page = page.Submit("#add", "kind", "group", "who", webtest.Hostile).Want(http.StatusOK).WantText(webtest.Hostile)
		page = page.Submit("li:has(.badge) .change", "access", "read").Submit("li:contains('bo@') .remove").WantText("Removed")
		members := must(s.API.ListMembers(t.Context(), scope))(t)
		if members[0].Group != webtest.Hostile || members[0].Access != gitshelf.AccessRead || strings.Contains(page.Text(".list"), "bo@") {
			t.Errorf("%s has %+v", scope, members)
		}
	}
	ada.Get(s.URL.Org("acme")).Submit("li:contains('Ada') .remove").Want(http.StatusOK).WantText("You are in no project")
}

func TestMembers_removalNamesTheAccessThatRemains(t *testing.T) {
	s, ada := start(t, gitserver.Config{})
	s.Person("Bo", webtest.Project, gitshelf.AccessWrite)
	must(s.API.SetMember(t.Context(), "zeta", client.Grantee{Person: webtest.Email("Bo")}, gitshelf.AccessRead))(t)
	stale := ada.Get(s.URL.Org("acme")).Submit("#add", "who", webtest.Email("Bo"))
	stale.Submit("li:contains('Bo') .remove").WantText("Removed Bo, who still has write access as a member of acme/app.")
	stale.Submit("li:contains('Bo') .change").Want(http.StatusConflict).WantText("no longer a member")
	ada.Get(s.URL.Settings(webtest.Project, "members")).Submit(".remove").WantText("no access here any more")
}

func TestMembers_onlyAServersAdminMakesSignInLinks(t *testing.T) {
	s, ada := start(t, gitserver.Config{})
	link := s.URL.Org("acme", "members")
	page := ada.Get(link).Submit("#add", "who", "bo@example.com").WantText("an admin of the server can make")
	if page.Find("form.link").Length() > 0 {
		t.Error("an organisation's admin is offered the link")
	}
	ada.Post(link+"/link", "person", "bo@example.com").Want(http.StatusForbidden)
	s.SignIn(webtest.Admin).Get(link).Submit("li:contains('bo@') .link").WantText("It works once, within 1 day")
}

func TestSignInLinks_areOnesThatABrowserCanOpen(t *testing.T) {
	for public, kept := range map[string]bool{
		"http://gitshelf.gitshelf.svc:7420": false, "http://gitshelf.gitshelf.svc.cluster.local": false, "http://git.svc.example": true,
	} {
		s := webtest.Start(t, gitserver.Config{PublicURL: public})
		s.Person("Bo", "acme", gitshelf.AccessRead)
		want := s.Web.URL + s.URL.SignInLink()
		if kept {
			want = public + s.URL.SignInLink()
		}
		admin := s.SignIn(webtest.Admin)
		press := admin.Request(http.MethodPost, s.URL.Org("acme", "members", "link"), "person", webtest.Email("Bo"))
		press.Header.Set("Origin", s.Web.URL)
		for _, link := range []string{admin.Send(press).Text("#shown code"), must(s.API.CreateCockpitLink(t.Context()))(t).URL} {
			if !strings.HasPrefix(link, want) {
				t.Errorf("a server at %s gave %q, want %s", public, link, want)
			}
		}
	}
}

func TestMembers_aNewSignInLinkReplacesAnUnusedOne(t *testing.T) {
	s, _ := start(t, gitserver.Config{})
	s.Person("Bo", "acme", gitshelf.AccessRead)
	admin := s.SignIn(webtest.Admin)
	invite := func() string {
		return admin.Get(s.URL.Org("acme", "members")).Submit("li:contains('Bo') .link").Text("#shown code")
	}
	use := func(v *webtest.Visitor, link string) *webtest.Page {
		address, secret, _ := strings.Cut(link, "#")
		return v.Get(strings.TrimPrefix(address, s.Web.URL)).Submit("#link", "secret", secret)
	}
	bo, astray, replacement := s.Visitor(), invite(), invite()
	use(s.Visitor(), astray).Want(http.StatusUnauthorized)
	use(bo, replacement).Want(http.StatusOK).WantText("it signs you in until")
	invite()
	bo.Get(s.URL.Account("tokens")).WantText("sign-in link this session")
}

func TestTokens_areShownOnceAndRevoked(t *testing.T) {
	s, ada := start(t, gitserver.Config{})
	for link, isRight := range map[string]func(gitshelf.Identity) bool{
		s.URL.Account("tokens"):                   func(who gitshelf.Identity) bool { return who.Account != "" },
		s.URL.Org("acme", "tokens"):               func(who gitshelf.Identity) bool { return who.Org == "acme" },
		s.URL.Settings(webtest.Project, "tokens"): func(who gitshelf.Identity) bool { return who.Actor.Demand == "ci" && who.Actor.Person.Name == "Ada" },
	} {
		page := ada.Get(link).Submit("#add", "name", webtest.Hostile, "demand", webtest.Hostile).Want(http.StatusBadRequest)
		page = page.Submit("#add", "name", "ci", "demand", "ci", "ttl", "soon").Want(http.StatusBadRequest)
		secret := page.Submit("#add").Want(http.StatusOK).Text("#shown code")
		holder := must(client.New(client.Config{URL: s.Web.URL, Token: secret}))(t)
		who := must(holder.Whoami(t.Context()))(t)
		if page = ada.Get(link); !isRight(who) || strings.Contains(page.Body+s.Log.String(), secret) {
			t.Errorf("%s made a token for %+v, or gave it away", link, who)
		}
		page.Submit("form[action*='" + who.Actor.Token + "']").WantText("Revoked")
		if _, err := holder.Whoami(t.Context()); err == nil {
			t.Errorf("the token of %s still works", link)
		}
	}
}

func TestTokens_offersNoLifetimeBeyondTheViewers(t *testing.T) {
	s, ada := start(t, gitserver.Config{})
	page := ada.Get(s.URL.Account())
	if offered := page.Text("[name=ttl]"); offered != "90 days7 days30 days" {
		t.Errorf("offers %q", offered)
	}
	page.Submit("#add", "name", "long", "ttl", "8760h").Want(http.StatusForbidden)
	s.SignIn(webtest.Admin).Get(s.URL.Account()).Want(http.StatusOK).WantText("The admin token is no person")
}

func TestKeys(t *testing.T) {
	s, ada := start(t, gitserver.Config{})
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := must(ssh.NewPublicKey(private.Public()))(t)
	page := ada.Get(s.URL.Account("keys")).WantText("gitshelf key add")
	page = page.Submit("#add", "key", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))(t)))).Want(http.StatusBadRequest)
	if kept := page.Text("textarea"); kept != "" {
		t.Errorf("the page shows the private key: %s", kept)
	}
	page = page.Submit("#add", "key", string(ssh.MarshalAuthorizedKey(public)), "name", "desk").WantText(ssh.FingerprintSHA256(public))
	page.Submit(".remove").WantText("No keys yet")
}
