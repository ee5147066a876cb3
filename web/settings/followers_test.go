package settings_test

import (
	"crypto/rand"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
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

func TestMirrors_editingTheCredential(t *testing.T) {
	var login atomic.Value
	remote := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, token, _ := r.BasicAuth()
		login.Store(user + ":" + token)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer remote.Close()
	config := reachingLoopback
	config.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	expect.NoError(t, os.WriteFile(config.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: remote.Certificate().Raw}), 0o600))
	s, ada := start(t, config)
	link, url := s.URL.Settings(webtest.Project, "mirrors"), remote.URL+"/app.git"

	page := ada.Get(link).Submit("#add", "name", webtest.Hostile, "url", strings.Replace(url, "127.0.0.1", "localhost", 1), "token", "first")
	page = page.Submit("#add", "name", "backup", "url", url).Want(http.StatusBadRequest).WantText("was for another host")
	expect.Equal(t, "the held token", page.Find("[name=held]").AttrOr("value", ""), "")
	expect.Equal(t, "the remote was asked", login.Load() != nil, false)

	page.Submit("#add", "token", "first", "username", "bot").WantText("Saved the mirror backup")
	ada.Get(link+"/backup").Submit("#edit", "token", "second").WantText("Saved the mirror backup")
	testbed.Eventually(t, "the new token goes with the old name", func() bool { return login.Load() == "bot:second" })

	// It speaks no SSH, which is a failure that leaves the mirror stored.
	silent := httptest.NewUnstartedServer(nil)
	silent.Config.ReadHeaderTimeout = time.Millisecond
	silent.Start()
	defer silent.Close()
	keyAt := func(path string) string {
		ada.Get(link+"/backup").Submit("#edit", "url", "ssh://git@"+silent.Listener.Addr().String()+path).WantText("Saved the mirror backup")
		return must(s.API.ListMirrors(t.Context(), webtest.Project))(t)[0].PublicKey
	}
	key := keyAt("/app.git")
	expect.Equal(t, "the key for the same remote", keyAt("/app"), key)
	if other := keyAt("/other.git"); key == "" || other == "" || other == key {
		t.Errorf("two remotes have the keys %q and %q", key, other)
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
