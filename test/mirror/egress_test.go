package mirror

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/proxytest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (h hosted) useProxy(url string) {
	h.Env = []string{"GITSHELF_EGRESS_PROXY=" + url}
	h.Restart()
}

func TestEgressProxy_carriesMirrorsAndWebhooks(t *testing.T) {
	h := newHosted(t)
	proxy := proxytest.Start(t, "127.0.0.1")
	h.useProxy(proxy.URL)
	h.commitLarge("a.bin", "bytes")
	h.clone.Git("push", "--quiet", "origin", "HEAD:main")
	tunnelsTo := func(hosts ...string) {
		t.Helper()
		var want []string
		for _, host := range hosts {
			want = append(want, "CONNECT "+host)
		}
		got := slices.Compact(slices.Sorted(slices.Values(proxy.Requests(t))))
		expect.Equal(t, "what the proxy was asked", got, slices.Sorted(slices.Values(want)))
	}

	// Over SSH, the LFS objects alone go by HTTPS.
	second := h.forge.EmptyRepo("acme/second")
	h.put("backup", h.overSSH(second))
	h.synced()
	tunnelsTo(h.forge.SSHHost, h.forge.Host)

	// The app's API is at a port of its own, to tell its tunnel from git's.
	_, request := h.asApp()
	api, forwardTo := h.forge.Front()
	plain := httptest.NewServer(h.forge.API())
	defer plain.Close()
	forwardTo(plain.Listener.Addr().String())
	request.GitHubApp.APIURL = api + "/api/v3"
	h.put("backup", request)
	h.synced()
	tunnelsTo(h.forge.SSHHost, h.forge.Host, strings.TrimPrefix(api, "https://"))
	expect.Equal(t, "the remotes' main and LFS object", fmt.Sprint(second.Ref("main"), h.far.Ref("main"), second.HasLFS("bytes"), h.far.HasLFS("bytes")),
		fmt.Sprint(h.ref(main), h.ref(main), true, true))

	var delivered atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		expect.Equal(t, "the proxy's login at the receiver", r.Header.Get("Proxy-Authorization"), "")
		delivered.Store(true)
	}))
	defer receiver.Close()
	expect.Must(h.API.AddWebhook(t.Context(), app, gitshelf.WebhookRequest{Name: "hook", URL: receiver.URL}))
	h.push("announced")
	testbed.Eventually(t, "the webhook is delivered", delivered.Load)
	tunnelsTo(h.forge.SSHHost, h.forge.Host, strings.TrimPrefix(api, "https://"), receiver.Listener.Addr().String())
	expect.Lacks(t, h.Log(), proxy.Password)
}

func TestEgressProxy_failuresAreNamedWithoutItsPassword(t *testing.T) {
	h := newHosted(t)
	proxy := proxytest.Start(t, "127.0.0.1")
	h.mirror()
	h.useProxy(strings.Replace(proxy.URL, "@", "-wrong@", 1))
	expect.Must(h.API.AddWebhook(t.Context(), app, gitshelf.WebhookRequest{Name: "hook", URL: h.forge.URL}))
	asked := h.forge.Requests()
	h.push("second")
	status := h.failing("proxy")
	expect.Contains(t, status.LastError+status.Fix, "another user name or password", "--egress-proxy")
	var hook gitshelf.WebhookStatus
	testbed.Eventually(t, "the webhook fails", func() bool {
		hook = expect.Must(h.API.ListWebhooks(t.Context(), app))[0]
		return hook.LastError != ""
	})
	expect.Contains(t, hook.LastError, "egress proxy wants another")
	expect.Lacks(t, fmt.Sprint(status, hook, h.Log()), proxy.Password)
	expect.NoError(t, h.API.RemoveWebhook(t.Context(), app, "hook"))

	h.Stop()
	tunnels := len(proxy.Requests(t))
	h.Flags = []string{"--ca-file", h.forge.CAFile}
	h.useProxy(proxy.URL)
	expect.Equal(t, "cause without the allowance", h.sync().Cause, "address")
	expect.Equal(t, "requests to the proxy for a refused address", len(proxy.Requests(t)), tunnels)
	expect.Equal(t, "requests that got past the proxy", h.forge.Requests(), asked)

	for flag, says := range map[string]string{proxy.URL: "GITSHELF_EGRESS_PROXY", "socks5://127.0.0.1:1080": "http or https URL"} {
		_, stderr, err := h.cli("", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--egress-proxy", flag)
		expect.Contains(t, fmt.Sprint(err, stderr), "exit status", says)
		expect.Lacks(t, stderr, proxy.Password)
	}
}
