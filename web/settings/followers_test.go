package settings_test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

// reachingLoopback retries only when asked to.
var reachingLoopback = gitserver.Config{AllowEgress: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, RetryDelay: time.Hour}

func await(t *testing.T, v *webtest.Visitor, link, selector string) (page *webtest.Page) {
	t.Helper()
	testbed.Eventually(t, link+" has "+selector, func() bool {
		page = v.Get(link).Want(http.StatusOK)
		return page.Find(selector).Length() > 0
	})
	return page
}

func TestMirrors(t *testing.T) {
	s, ada := start(t, reachingLoopback)
	// It speaks no TLS, so each try fails.
	remote := httptest.NewServer(http.NotFoundHandler())
	defer remote.Close()
	link, token := s.URL.Settings(webtest.Project, "mirrors"), rand.Text()
	refused := ada.Get(link).Submit("#add", "name", webtest.Hostile, "url", "https://"+remote.Listener.Addr().String()+"/app.git", "token", token)
	refused.Want(http.StatusBadRequest).Submit("#add", "name", "backup", "token", token).WantText("Saved the mirror backup")

	page := await(t, ada, link, ".mirror .notice.bad")
	status := must(s.API.ListMirrors(t.Context(), webtest.Project))(t)[0]
	page.WantText("failing", "Lag", status.LastError[1:])
	ada.Get(s.URL.Projects()).WantText("mirror failing")
	if strings.Contains(refused.Body+page.Body+s.Log.String(), token) {
		t.Error("a page or the log has the token")
	}
	if offered := s.SignIn(s.Person("Rae", "acme", gitshelf.AccessRead)).Get(link).WantText("backup").Find("main form"); offered.Length() > 0 {
		t.Errorf("a reader is offered %s", offered.Text())
	}

	page.Submit(".sync").WantText("A sync has started").Submit(".remove").WantText("No mirrors")
	if asked := must(s.API.Events(t.Context(), webtest.Project, gitshelf.EventQuery{Type: gitshelf.EventMirrorSyncRequested}))(t).Events; len(asked) != 1 || asked[0].Forced {
		t.Errorf("syncs: %+v", asked)
	}
}

func TestWebhooks(t *testing.T) {
	s, ada := start(t, reachingLoopback)
	var status atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer receiver.Close()
	for _, link := range []string{s.URL.Settings(webtest.Project, "webhooks"), s.URL.Org("acme", "webhooks")} {
		status.Store(http.StatusBadGateway)
		page := ada.Get(link).Submit("#add", "name", webtest.Hostile, "url", receiver.URL+"/hidden", "types", "push, attention.*").Want(http.StatusBadRequest)
		secret := page.Submit("#add", "name", "index").WantText("push").Text("#shown code")
		s.Write("rules/a.md", link)
		page = await(t, ada, link+"/index", "td .bad").WantText("failing", "502")
		if !strings.HasPrefix(secret, "whsec_") || strings.Contains(page.Body, secret) || strings.Contains(page.Body, "/hidden") {
			t.Errorf("the secret is %.6q, or the page gives it or the URL away", secret)
		}

		status.Store(http.StatusNoContent)
		page = page.Submit("#replay", "project", webtest.Project, "from", "999").Want(http.StatusBadRequest)
		page.Submit("#replay", "from", "1").WantText("Replaying from event 1")
		page = await(t, ada, link+"/index", "td .ok")
		if rotated := page.Submit("#rotate").Text("#shown code"); rotated == secret || rotated == "" {
			t.Error("there is no new secret")
		}
		page.Submit("#remove").WantText("No webhooks")
	}
}
