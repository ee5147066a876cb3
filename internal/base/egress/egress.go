// Package egress makes the connections whose address is a user's input, and
// keeps them from reaching into the server's own network.
package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	connectTimeout = 15 * time.Second
	idleTimeout    = 90 * time.Second
)

// Guard dials public addresses, and those that Allow covers.
type Guard struct {
	Allow []netip.Prefix
	// RootCAs are the system's when nil.
	RootCAs *x509.CertPool
	// Proxy, unless it is nil, carries every connection.
	Proxy *Proxy
}

// Check refuses, with gitshelf.ErrRefused, an address that may not be dialled.
func (g Guard) Check(addr netip.Addr) error {
	addr = destination(addr)
	kind := class(addr)
	if kind == "" || covers(g.Allow, addr) {
		return nil
	}
	return refusal.New(gitshelf.ErrRefused, "%s is a %s address, which this server does not connect to", addr, kind).
		Fix("give a public address, or have the server started with --allow-egress %s", netip.PrefixFrom(addr, addr.BitLen()))
}

// DialContext judges each address just before it connects to it, so a name
// that resolves differently the second time gains nothing.
func (g Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return g.dial(ctx, net.DefaultResolver, network, address)
}

func (g Guard) dial(ctx context.Context, resolver *net.Resolver, network, address string) (net.Conn, error) {
	if g.Proxy != nil {
		return g.dialByProxy(ctx, resolver, address)
	}
	var mu sync.Mutex
	var tried []netip.AddrPort
	dialer := net.Dialer{Timeout: connectTimeout, Resolver: resolver, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		tried = append(tried, target)
		return g.Check(target.Addr())
	}}
	conn, err := dialer.DialContext(ctx, network, address)
	if !errors.Is(err, gitshelf.ErrRefused) {
		return conn, err
	}
	// Go reports only the first address's failure. That of an allowed one is the
	// real cause, and else an IPv4 one is likeliest to be worth allowing.
	slices.SortFunc(tried, netip.AddrPort.Compare)
	allowed := slices.IndexFunc(tried, func(target netip.AddrPort) bool { return g.Check(target.Addr()) == nil })
	return dialer.DialContext(ctx, network, tried[max(allowed, 0)].String())
}

// Transport returns a new transport that dials through the guard. It speaks
// HTTP/1.1 only, and ignores the proxy variables, which would bypass the guard.
func (g Guard) Transport() *http.Transport {
	return &http.Transport{
		DialContext:         g.DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: g.RootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     idleTimeout,
	}
}

// Client returns a client that follows no redirect.
func Client(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// reserved are the ranges of IANA's special-purpose registries that are not
// reachable from the internet, and that netip has no method for.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"), // carriers' NAT, and some clouds' own services
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.0.2.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("198.51.100.0/24"),
	netip.MustParsePrefix("203.0.113.0/24"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("2001::/23"), // includes Teredo
	netip.MustParsePrefix("2001:db8::/32"),
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

// destination is where a packet for addr ends up: some IPv6 addresses only wrap
// an IPv4 one.
func destination(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	switch raw := addr.As16(); {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(raw[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(raw[2:6]))
	}
	return addr
}

// class names the kind of a destination that is not public, or is "".
func class(addr netip.Addr) string {
	switch {
	case addr.IsLoopback():
		return "loopback"
	case addr.IsPrivate():
		return "private"
	case addr.IsLinkLocalUnicast():
		return "link-local"
	case !addr.IsGlobalUnicast(), addr.Is6() && !globalIPv6.Contains(addr), covers(reserved, addr):
		return "reserved"
	}
	return ""
}

func covers(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
