package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const maxProxyAnswerBytes = 64 << 10

// Proxy is a forward proxy that takes CONNECT. Every connection is a tunnel, one
// for plain HTTP too, so that the proxy goes to the address that was judged.
type Proxy struct {
	host, port    string
	secure        bool
	authorization string
	// resolves sends it names, and not the addresses that they were judged by.
	resolves bool
}

// ParseProxy returns nil for "". Its error quotes nothing, since the URL may hold a password.
func ParseProxy(text string, resolves bool) (*Proxy, error) {
	if text = strings.TrimSpace(text); text == "" {
		if resolves {
			return nil, refusal.Failure("--egress-proxy-resolves is set, and no proxy is").Fix("set --egress-proxy too, or leave both out")
		}
		return nil, nil
	}
	u, err := url.Parse(text)
	if err != nil || !isProxyURL(u) || strings.ContainsAny(text, "?#") {
		return nil, refusal.Failure("the egress proxy is not an http or https URL with only a host, a port and a login").
			Fix("give one such as http://proxy.example.com:3128. With a login, set GITSHELF_EGRESS_PROXY to " +
				"http://USER:PASSWORD@HOST:PORT, and percent-encode the password")
	}
	p := &Proxy{host: u.Hostname(), port: cmp.Or(u.Port(), "80"), resolves: resolves}
	if u.Scheme == "https" {
		p.secure, p.port = true, cmp.Or(u.Port(), "443")
	}
	if u.User != nil {
		password, _ := u.User.Password()
		p.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
	}
	return p, nil
}

func isProxyURL(u *url.URL) bool {
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16)
	return err == nil && port > 0 && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && strings.Trim(u.Path, "/") == ""
}

// ProxyError is a tunnel that was not made. Any reader of a project may see it:
// it holds no address, and none of the proxy's words.
type ProxyError struct {
	// Status is the proxy's answer, or 0 if there was none.
	Status int
	// silence is why there was none.
	silence string
}

// Onward reports whether the proxy was willing, and the far end is at fault.
func (e *ProxyError) Onward() bool { return e.Status >= http.StatusInternalServerError }

func (e *ProxyError) Error() string {
	switch {
	case e.Status == 0:
		return "the server's egress proxy " + e.silence
	// Tinyproxy answers a wrong password with 401.
	case e.Status == http.StatusProxyAuthRequired, e.Status == http.StatusUnauthorized:
		return fmt.Sprintf("the server's egress proxy wants another user name or password (HTTP %d)", e.Status)
	case e.Onward():
		return fmt.Sprintf("the server's egress proxy could not reach the host (HTTP %d)", e.Status)
	}
	return fmt.Sprintf("the server's egress proxy allows no CONNECT to that address and port (HTTP %d)", e.Status)
}

func unanswered(err error) *ProxyError {
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case errors.As(err, new(*net.DNSError)):
		return &ProxyError{silence: "has a host name that does not resolve"}
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return &ProxyError{silence: "has a certificate that is expired, for another name, or from an authority that --ca-file lacks"}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &ProxyError{silence: "refused the connection"}
	case timeout != nil && timeout.Timeout():
		return &ProxyError{silence: "did not answer in time"}
	}
	return &ProxyError{silence: "cannot be reached, or does not answer as an HTTP proxy does"}
}

// dialByProxy tries each allowed address, until the proxy reaches one.
func (g Guard) dialByProxy(ctx context.Context, resolver *net.Resolver, address string) (conn net.Conn, _ error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	hosts, err := g.judge(ctx, resolver, host)
	for _, host := range hosts {
		if conn, err = g.tunnel(ctx, net.JoinHostPort(host, port)); err == nil || ctx.Err() != nil {
			break
		}
	}
	return conn, err
}

// judge returns what the proxy may be asked for in place of host.
func (g Guard) judge(ctx context.Context, resolver *net.Resolver, host string) (allowed []string, refused error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	addresses, err := resolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		if g.Proxy.resolves && isName(host) {
			return []string{host}, nil
		}
		return nil, err
	}
	// IPv4 comes first, as the likeliest to be routed, and to be worth allowing.
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	for _, addr := range addresses {
		if err := g.Check(addr); err == nil {
			allowed = append(allowed, addr.Unmap().WithZone("").String())
		} else if refused == nil {
			refused = err
		}
	}
	switch {
	// A proxy that resolves may pick any of them.
	case len(allowed) == 0, g.Proxy.resolves && refused != nil:
		return nil, refused
	case g.Proxy.resolves:
		return []string{host}, nil
	}
	return allowed, nil
}

// isName is false for 0x7f.1 and the like, which Go does not resolve and a proxy may take for an address.
func isName(host string) bool {
	host = strings.TrimSuffix(host, ".")
	last := strings.ToLower(host[strings.LastIndex(host, ".")+1:])
	return last != "" && 'a' <= last[0] && last[0] <= 'z' && !strings.ContainsAny(host, ":%")
}

// tunnel does not judge the proxy's own address, which is the operator's choice.
func (g Guard) tunnel(ctx context.Context, target string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(g.Proxy.host, g.Proxy.port))
	if err != nil {
		return nil, unanswered(err)
	}
	conn := raw
	if g.Proxy.secure {
		conn = tls.Client(raw, &tls.Config{ServerName: g.Proxy.host, RootCAs: g.RootCAs, MinVersion: tls.VersionTLS12})
	}
	keep := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn, err = g.Proxy.connect(conn, target)
	if !keep() {
		return nil, unanswered(ctx.Err())
	}
	if err != nil {
		_ = raw.Close()
	}
	return conn, err
}

func (p *Proxy) connect(conn net.Conn, target string) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if p.authorization != "" {
		request.Header.Set("Proxy-Authorization", p.authorization)
	}
	if err := request.Write(conn); err != nil {
		return nil, unanswered(err)
	}
	head := bufio.NewReader(io.LimitReader(conn, maxProxyAnswerBytes))
	response, err := http.ReadResponse(head, request) //nolint:bodyclose // What follows the head is the tunnel.
	if err != nil {
		return nil, unanswered(err)
	}
	if response.StatusCode/100 != 2 {
		return nil, &ProxyError{Status: response.StatusCode}
	}
	// An SSH server speaks first, so its greeting may have come with the head.
	return tunneled{conn, io.MultiReader(io.LimitReader(head, int64(head.Buffered())), conn)}, nil
}

type tunneled struct {
	net.Conn
	from io.Reader
}

func (t tunneled) Read(p []byte) (int, error) { return t.from.Read(p) }
