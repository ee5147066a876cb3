package credential

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// ParseServerURL checks a server's address and drops its trailing slashes. Its
// errors never repeat the input, which may hold a secret.
func ParseServerURL(raw string) (*url.URL, error) {
	server, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case strings.Contains(raw, "@"):
		return nil, errors.New("the server URL holds a user name or password")
	case err != nil || defaultPorts[server.Scheme] == "" || server.Hostname() == "":
		return nil, errors.New("the server URL is not of the form http[s]://HOST[:PORT]")
	case strings.ContainsAny(raw, "?#"):
		return nil, errors.New("the server URL holds a query or fragment")
	}
	server.Path = strings.TrimRight(server.Path, "/")
	server.RawPath = strings.TrimRight(server.RawPath, "/")
	return server, nil
}

// SameServer reports whether two URLs have one scheme, host and port.
func SameServer(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && lowerASCII(a.Hostname()) == lowerASCII(b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	return cmp.Or(u.Port(), defaultPorts[u.Scheme])
}

// lowerASCII leaves other scripts alone: Unicode folding equates names that
// are different hosts.
func lowerASCII(host string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, host)
}
