package cockpit

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestProjects_byKeyboard(t *testing.T) {
	s := start(t, gitserver.Config{})
	b := s.signIn(s.person(people[0], "acme", gitshelf.AccessAdmin))
	b.arrive(http.StatusOK, chromedp.KeyEvent("n"))
	b.fill("[name=name]", "web")
	b.arrive(http.StatusOK, chromedp.KeyEvent(kb.Enter))
	b.wantText("Created acme/web.")

	b.open("/-/")
	eval[bool](b, `(navigator.clipboard.writeText = async text => { window.copied = text }, true)`)
	b.click("li [data-copy]")
	if copied := eval[string](b, "window.copied"); copied != s.CloneURL(project) {
		t.Errorf("copied %q", copied)
	}
	b.press("jj")
	b.arrive(http.StatusOK, chromedp.KeyEvent(kb.Enter))
	b.arrive(http.StatusOK, chromedp.KeyEvent("6"))
	if at := b.path(); at != "/-/p/acme/web/settings" {
		t.Errorf("the keys led to %s", at)
	}
}

func TestSettings_forms(t *testing.T) {
	s := start(t, gitserver.Config{})
	b := s.signIn(s.person(people[0], "acme", gitshelf.AccessAdmin))
	b.open(home + "/settings/members")
	b.fill("[name=who]", hostile)
	b.followTo(http.StatusNotFound, "#add button")
	b.shoot("settings-refused")
	b.fill("[name=kind]", "group")
	b.follow("#add button")
	b.wantText(hostile + " has write access")
	b.follow(".remove button")
	b.wantText("No members yet")
	if asked := b.questions(); !slices.Equal(asked, []string{"Remove " + hostile + "?"}) {
		t.Errorf("the page asked %q", asked)
	}

	b.open("/-/account")
	b.fill("[name=name]", "ci")
	b.follow("#add button")
	b.shoot("account-new-token")
	expect.Value(s.Client(b.text("#shown code")).Project(t.Context(), project))(t)
	b.arrive(http.StatusOK, chromedp.Reload())
	if b.count("#shown") != 0 || b.count(".list > li") != 2 {
		t.Errorf("a reload showed the secret or made another token: %s", b.text("main"))
	}
}

func TestScreenshots_settings(t *testing.T) {
	needScreenshots(t)
	s := start(t, gitserver.Config{Quota: 1 << 20, RetryDelay: time.Hour, AllowEgress: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	b := s.signIn(s.person(people[0], "acme", gitshelf.AccessAdmin))
	furnish(s)
	for _, page := range [][2]string{
		{"projects", "/-/"}, {"new-project", "/-/new"}, {"settings", home + "/settings"}, {"members", home + "/settings/members"},
		{"tokens", home + "/settings/tokens"}, {"mirrors", home + "/settings/mirrors"}, {"webhooks", home + "/settings/webhooks"},
		{"deliveries", home + "/settings/webhooks/on-call"}, {"service-tokens", "/-/o/acme/tokens"}, {"keys", "/-/account/keys"},
	} {
		b.open(page[1])
		b.shoot(page[0])
	}
}

// furnish gives each list of the settings some rows, and one of each follower a failure.
func furnish(s *server) {
	t, ctx := s.t, s.t.Context()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/index" {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(receiver.Close)
	for _, name := range services[:5] {
		expect.Value(s.API.CreateProject(ctx, gitshelf.ProjectRequest{Name: "acme/" + name}))(t)
	}
	expect.Value(s.API.CreateProject(ctx, gitshelf.ProjectRequest{Name: "acme/" + strings.Repeat("long", 20), Kind: gitshelf.KindPlain}))(t)
	expect.Value(s.API.SetMember(ctx, project, client.Grantee{Group: "engineering"}, gitshelf.AccessRead))(t)
	expect.Value(s.API.AddWebhook(ctx, project, gitshelf.WebhookRequest{Name: "search-index", URL: receiver.URL + "/index", Types: []string{"push"}, Paths: []string{"memory/"}}))(t)
	expect.Value(s.API.AddWebhook(ctx, project, gitshelf.WebhookRequest{Name: "on-call", URL: receiver.URL + "/page"}))(t)
	expect.Value(s.API.SetMirror(ctx, project, "backup", gitshelf.MirrorRequest{URL: "https://" + receiver.Listener.Addr().String() + "/acme/app.git"}))(t)
	expect.Value(s.API.RaiseAttention(ctx, project, "Which database should the ledger use?"))(t)
	for i, name := range people[1:] {
		s.person(name, project, gitshelf.AccessWrite)
		s.write(s.agent(name, fmt.Sprintf("SHOP-%d", 101+i), agents[i]), "Record what "+services[i]+" taught us", lessonsOf(services[i], i)...)
	}
	testbed.Eventually(t, "both have failed", func() bool {
		return expect.Value(s.API.ListMirrors(ctx, project))(t)[0].LastError != "" && expect.Value(s.API.ListWebhooks(ctx, project))(t)[0].LastError != ""
	})
}
