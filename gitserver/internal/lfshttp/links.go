package lfshttp

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// links makes the actions that lead back to this server.
type links struct {
	endpoint string
	header   header
	// expiresIn is the seconds that header has left, if there is one.
	expiresIn int
}

// linksFor leaves credentials to git-lfs, which asks git's helper again when a
// token has been rotated. A caller that came by SSH has no helper to ask.
func (h *handler) linksFor(x exchange) links {
	own := links{endpoint: baseURL(x.request, h.PublicURL) + x.endpoint}
	if x.call.IsDelegated() {
		own.header.Authorization = x.request.Header.Get("Authorization")
		own.expiresIn = max(int(time.Until(x.call.ExpiresAt).Seconds()), 1)
	}
	return own
}

func (l links) to(path string) action {
	return action{Href: l.endpoint + "/" + path, Header: l.header, ExpiresIn: l.expiresIn}
}

// verify is left out for a credential that cannot be renewed, since a long
// upload would outlast it. The upload itself has checked the bytes.
func (l links) verify() action {
	if l.expiresIn > 0 {
		return action{}
	}
	return l.to("objects/verify")
}

func (l links) plan(next actions) plan {
	return plan{Authenticated: l.header != header{}, Actions: next}
}

// baseURL is the address at which this client reaches the server. Its
// credentials are bound to that address, and a sandbox may have no route to the
// public one. The headers can be trusted this far, since the answer goes only
// to whoever sent them.
func baseURL(r *http.Request, publicURL string) string {
	forwardedHost := firstValue(r, "X-Forwarded-Host")
	used := url.URL{Scheme: "http", Host: cmp.Or(forwardedHost, r.Host)}
	if r.TLS != nil || firstValue(r, "X-Forwarded-Proto") == "https" {
		used.Scheme = "https"
	}
	public, err := url.Parse(publicURL)
	switch {
	case err != nil || public.Host == "":
		return used.String()
	case strings.EqualFold(used.Host, public.Host) || strings.EqualFold(used.Host, public.Hostname()):
		return publicURL
	case forwardedHost == "" && isProxied(r) && (!isLoopback(public.Hostname()) || isLoopback(used.Hostname())):
		// The proxy may have put its upstream's name in Host.
		return publicURL
	}
	return used.String()
}

func firstValue(r *http.Request, name string) string {
	value, _, _ := strings.Cut(r.Header.Get(name), ",")
	return strings.TrimSpace(value)
}

// isProxied counts HTTP/1.0 too: git-lfs never speaks it, and a bare nginx
// proxy_pass, which adds no header, does.
func isProxied(r *http.Request) bool {
	return !r.ProtoAtLeast(1, 1) || slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"},
		func(name string) bool { return r.Header.Get(name) != "" })
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
