package egress

import (
	"bufio"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestParseProxy_refusesWithoutQuoting(t *testing.T) {
	for _, text := range []string{
		"u:hunter2@proxy.test:3128", "socks5://u:hunter2@proxy.test", "http://u:hunter2%@proxy.test", "http://u:hunter2@",
		"http://u:1/hunter2@proxy.test", "http://u:1#hunter2@proxy.test", "http://u:hunter2@proxy.test:70000",
	} {
		if _, err := ParseProxy(text, false); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// judge only resolves, in process, so none of these is dialled.
func TestGuard_judge(t *testing.T) {
	allowed, forbidden := net.IPv4(127, 0, 0, 1), net.IPv4(127, 0, 0, 2)
	for _, test := range []struct {
		host     string
		resolver *net.Resolver
		// pinned is what the proxy is asked for by default, and named when it resolves.
		pinned, named string
	}{
		{"forge.test.", resolving(allowed), "127.0.0.1", "forge.test."},
		{"forge.test.", resolving(forbidden, allowed), "127.0.0.1", "refused"},
		{"forge.test.", resolving(forbidden), "refused", "refused"},
		{"127.0.0.2", resolving(), "refused", "refused"},
		{"forge.test.", resolving(), "unknown", "forge.test."},
		{"0x7f.2", resolving(), "unknown", "unknown"},
	} {
		for resolves, want := range map[bool]string{false: test.pinned, true: test.named} {
			g := Guard{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Proxy: &Proxy{resolves: resolves}}
			hosts, err := g.judge(t.Context(), test.resolver, test.host)
			got := strings.Join(hosts, " ")
			if errors.Is(err, gitshelf.ErrRefused) {
				got += "refused"
			} else if err != nil {
				got += "unknown"
			}
			if got != want {
				t.Errorf("%s, with resolves %t: got %s, want %s", test.host, resolves, got, want)
			}
		}
	}
}

func TestGuard_tunnel_overTLSKeepsAnEarlyGreeting(t *testing.T) {
	// This proxy connects to nothing.
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "forge.test:22" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\nSSH-2.0-forge\r\n")
	}))
	defer proxy.Close()
	g := Guard{Proxy: expect.Must(ParseProxy(proxy.URL, false)), RootCAs: x509.NewCertPool()}
	_, err := g.tunnel(t.Context(), "forge.test:22")
	expect.Contains(t, err.Error(), "egress proxy has a certificate")

	g.RootCAs.AddCert(proxy.Certificate())
	conn := expect.Value(g.tunnel(t.Context(), "forge.test:22"))(t)
	defer func() { _ = conn.Close() }()
	expect.Equal(t, "the greeting", expect.Must(bufio.NewReader(conn).ReadString('\n')), "SSH-2.0-forge\r\n")
	_, err = g.tunnel(t.Context(), "forge.test:25")
	expect.Contains(t, err.Error(), "allows no CONNECT", "403")
}
