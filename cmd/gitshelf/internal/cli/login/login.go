// Package login signs a person in to a server, keeps the result in their config
// folder, and hands out its token, refreshed ahead of expiry, to git and the CLI.
package login

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// Login is a person's credential for one server.
type Login struct {
	Server string          `json:"server"`
	Person gitshelf.Person `json:"person,omitzero"`
	Token  string          `json:"token"`
	// ExpiresAt and RefreshAt are zero for a pasted token, which the server alone judges.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	RefreshAt time.Time `json:"refreshAt,omitzero"`
	// Doubted means that git saw the server refuse Token.
	Doubted bool  `json:"doubted,omitempty"`
	Grant   Grant `json:"grant,omitzero"`
	// CAFile is kept because git runs the helper without the login's variables.
	CAFile string `json:"caFile,omitempty"`
	// GitCAFile is the value that the login added to git's config, if any.
	GitCAFile string `json:"gitCAFile,omitempty"`
}

// Address is the server's URL. The store has checked it.
func (l Login) Address() *url.URL {
	address, _ := credential.ParseServerURL(l.Server)
	return address
}

// Identify asks the server whom the token names.
func (l Login) Identify(ctx context.Context) (gitshelf.Identity, error) {
	api, err := l.api()
	if err != nil {
		return gitshelf.Identity{}, err
	}
	return api.Whoami(ctx)
}

func (l Login) api() (*client.Client, error) {
	roots, err := trust.Load(l.CAFile)
	if err != nil {
		return nil, err
	}
	return client.New(client.Config{URL: l.Server, Token: l.Token, HTTPClient: roots.HTTPClient()})
}

// Command is what logs in to server.
func Command(server *url.URL) string {
	command := "gitshelf login " + shell.Quote(server.String())
	if isExposed(server) {
		command += " --" + AllowHTTPFlag
	}
	return command
}

// Explain makes logging in again the fix for a token that server refused, unless
// its person was removed, whom only an admin can help.
func Explain(err error, server *url.URL) error {
	refused, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || refused.Code != gitshelf.ErrUnauthenticated || strings.Contains(refused.Fix, Command(server)) ||
		strings.Contains(refused.Fix, "gitshelf person restore") {
		return err
	}
	return refusal.New(refused.Code, "%s", refused.Message).Fix("run %s", Command(server))
}

// AllowHTTPFlag lets a login cross the network unencrypted.
const AllowHTTPFlag = "allow-http"

// ParseServer takes a server as people type it: a URL, a bare host, or the
// clone URL of one of its projects.
func ParseServer(typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	if credential.LooksLikeToken(typed) {
		return nil, refusal.Invalid("that is a token, not a server's URL").
			Fix("run gitshelf login URL --with-token, and paste the token when asked")
	}
	if !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	server, err := credential.ParseServerURL(typed)
	if err != nil {
		return nil, refusal.Invalid("%v", err).Fix("give it as https://HOST[:PORT]")
	}
	if segments := strings.Split(server.Path, "/"); len(segments) >= 3 && strings.HasSuffix(server.Path, ".git") {
		server.Path, server.RawPath = strings.Join(segments[:len(segments)-2], "/"), ""
	}
	return server, nil
}

// CheckPrivate refuses an address to which a secret would travel in the clear.
func CheckPrivate(address *url.URL, allowHTTP bool) error {
	if allowHTTP || !isExposed(address) {
		return nil
	}
	return refusal.Invalid("http://%s is not encrypted, so anyone on the way could read your token", address.Host).
		Fix("use https://, or add --%s if you trust the network", AllowHTTPFlag)
}

func isExposed(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return address.Scheme != "https" && !ip.IsLoopback() && !strings.EqualFold(address.Hostname(), "localhost")
}
