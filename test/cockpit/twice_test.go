package cockpit

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// slowLine stands between a tab and its servers, and gives each form to the next
// of them. It can lose an answer, as a slow network does to an impatient person.
type slowLine struct {
	*tab
	servers []string
	forms   atomic.Int64
	// losing says that the next form gets no answer, and lost that it has arrived.
	losing atomic.Bool
	lost   chan struct{}
}

// overSlowLine moves the tab to such a line. Its cookies hold for any port.
func (b *tab) overSlowLine(servers ...string) *slowLine {
	line := &slowLine{tab: b, servers: servers, lost: make(chan struct{}, 1)}
	front := httptest.NewServer(line)
	b.t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	b.allow(front.URL)
	b.url = front.URL
	return line
}

func (l *slowLine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		l.forms.Add(1)
	}
	proxy := httputil.NewSingleHostReverseProxy(expect.Must(url.Parse(l.servers[int(l.forms.Load())%len(l.servers)])))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	if r.Method != http.MethodPost || !l.losing.Swap(false) {
		proxy.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	first := r.Clone(context.WithoutCancel(r.Context()))
	first.Body = io.NopCloser(strings.NewReader(string(body)))
	l.lost <- struct{}{}
	proxy.ServeHTTP(httptest.NewRecorder(), first)
	<-r.Context().Done()
}

// doubleClick clicks again while the form's first request is under way, and wants a 200.
func (l *slowLine) doubleClick(selector string) {
	l.t.Helper()
	l.need(selector)
	at := eval[[2]float64](l.tab, `(button => {
		window.clicked = true;
		button.scrollIntoView({block: "center"});
		const box = button.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%s))`, literal(selector))
	before := l.forms.Load()
	l.losing.Store(true)
	l.do(chromedp.MouseClickXY(at[0], at[1]))
	select {
	case <-l.lost:
	case <-time.After(patience):
		l.t.Fatalf("%s sent no form", selector)
	}
	l.do(chromedp.MouseClickXY(at[0], at[1]))
	// Not arrive, which would take the first request's end for a failure.
	const loaded = `!window.clicked && document.readyState === "complete" ? performance.getEntriesByType("navigation")[0].responseStatus : 0`
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	var status int
	testbed.Eventually(l.t, "the next page has loaded", func() bool {
		status, _ = chromedp.Run(ctx, chromedp.Evaluate[int](loaded))
		return status != 0
	})
	if status != http.StatusOK {
		l.t.Fatalf("%s: status %d: %s", l.path(), status, l.text("main"))
	}
	expect.Equal(l.t, "the requests that were sent", l.forms.Load()-before, 2)
}

func (b *tab) disableScripts() {
	b.t.Helper()
	expect.Value(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))(b.t)
}

var reachingLoopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func TestForm_sentTwiceHasOneEffectAndShowsIt(t *testing.T) {
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("scripts=", scripts), func(t *testing.T) {
			s := start(t, gitserver.Config{AllowEgress: reachingLoopback})
			ada := s.Client(s.person(people[0], "acme", gitshelf.AccessAdmin))
			b := s.visit().overSlowLine(s.URL)
			link, secret, _ := strings.Cut(strings.TrimPrefix(expect.Value(ada.CreateCockpitLink(t.Context()))(t).URL, s.URL), "#")
			if !scripts {
				b.disableScripts()
			}
			b.open(link + "#" + secret)
			if !scripts {
				b.fill("[name=secret]", secret)
			}
			b.doubleClick("#link button")
			expect.Equal(t, "who is signed in", b.text(".viewer"), people[0])

			b.open("/-/account/tokens")
			b.fill("[name=name]", "ci")
			b.doubleClick("#add button")
			expect.Value(s.Client(b.text("#shown code")).Project(t.Context(), project))(t)
			b.open("/-/account/tokens")
			expect.Equal(t, "her tokens", b.text(".list .title"), "laptop ci")

			base := s.write(testbed.AdminToken, "Base", "index/a.md", "base\n").After
			agent := s.agent(people[0], "fix-login", "coder")
			s.write(agent, "Learn", "index/b.md", "# B\n")
			s.write(testbed.AdminToken, "Main", "index/a.md", "main\n")
			b.open(s.conflict(agent, base, "index/a.md", "pushed\n"))
			eval[bool](b.tab, `document.querySelector("[value=main]").checked = true`)
			b.doubleClick("#resolve .primary")
			b.wantText("The conflict is resolved")
			b.open(home + "/demands/fix-login/revert")
			b.doubleClick("#confirm button")
			b.wantText("Reverted 1 file")

			receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			defer receiver.Close()
			b.open(home + "/settings/webhooks")
			b.fill("[name=name]", "index")
			b.fill("[name=url]", receiver.URL)
			b.doubleClick("#add button")
			expect.Contains(t, b.text("#shown code"), "whsec_")
		})
	}
}

func TestReplicas_serveOnePersonSignedInByProvider(t *testing.T) {
	browser(t)
	idp := oidctest.Start(t)
	idp.SignIn(oidctest.User{Subject: "ada", Name: people[0]})
	fleet := testbed.StartStorage(t).StartReplicas(t, 2, testbed.Options{
		Flags: []string{"--oidc-issuer", idp.URL, "--oidc-client-id", oidctest.ClientID, "--oidc-admin", "sub:ada"},
	})
	s := &server{t: t, Server: fleet.Server}
	s.Create(project, gitshelf.KindShelf)
	const path = "index/a.md"
	base := s.write(testbed.AdminToken, "Base", path, "base\n").After

	// The balancer gives each request to the other replica.
	b := s.visit()
	b.allow(idp.URL)
	b.open(home + "/timeline")
	b.follow("#provider")
	b.waitText("Live")
	for i, replica := range fleet.Replicas {
		subject := fmt.Sprint("Written on replica ", i)
		(&server{t: t, Server: replica}).write(testbed.AdminToken, subject, fmt.Sprintf("index/%d.md", i), "# A note\n")
		b.waitText(subject)
	}

	// From here on, the two requests of a double click go to a replica each.
	line := b.overSlowLine(fleet.Replicas[0].URL, fleet.Replicas[1].URL)
	b.open(home + "/edit/" + path)
	b.fill("textarea", "tpyo\n")
	pushes := len(s.Events(project, gitshelf.EventPush))
	line.doubleClick("[value=save]")
	b.wantText("Saved.", people[0])
	expect.Equal(t, "the pushes of one save", len(s.Events(project, gitshelf.EventPush))-pushes, 1)
	b.back()
	b.fill("textarea", "typo\n")
	b.follow("[value=save]")
	expect.Equal(t, "the file", s.read(path), "typo\n")

	b.open(s.conflict(s.agent(people[1], "fix-login", "coder"), base, path, "pushed\n"))
	b.click("[value=edit]")
	b.fill("textarea", "both\n")
	line.doubleClick("#resolve .primary")
	b.wantText("The conflict is resolved")
	expect.Equal(t, "the file", s.read(path), "both\n")

	b.open("/-/account/tokens")
	b.fill("[name=name]", "ci")
	line.doubleClick("#add button")
	expect.Value(s.Client(b.text("#shown code")).Project(t.Context(), project))(t)
	b.open("/-/account/tokens")
	expect.Equal(t, "her tokens", b.text(".list .title"), "ci")
}
