// Package client talks to a remote gitshelf server. [Client] implements
// [gitshelf.ProjectRepository] and has a method for every other API route.
//
// Every failure but a context's is a [*gitshelf.Error]. A request is tried up
// to five times when the connection is lost or the server is busy, and writes
// carry an idempotency key so that a repeat takes effect once.
package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// Config says which server to use, and as whom.
type Config struct {
	// URL is the server's address, such as "https://git.example".
	URL string
	// Token is the secret. Set one of Token, TokenFile and TokenFunc.
	Token string
	// TokenFile holds the secret. It is read at each request, so replacing
	// the file rotates the token.
	TokenFile string
	// TokenFunc is asked for the secret before each request, and may refresh
	// it. Its error is returned as it is.
	TokenFunc func(ctx context.Context) (string, error)
	// HTTPClient is http.DefaultClient when nil. Its redirect policy is not
	// used: no redirect is followed.
	HTTPClient *http.Client
}

// Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	url   string
	token func(context.Context) (string, error)
	http  http.Client
}

var _ gitshelf.ProjectRepository = (*Client)(nil)

// New checks config. It sends no request.
func New(config Config) (*Client, error) {
	server, err := credential.ParseServerURL(config.URL)
	if err != nil {
		return nil, refusal.Invalid("%v", err).
			Fix("give the URL as https://HOST[:PORT], and the token apart from it")
	}
	token, err := tokenSource(config)
	if err != nil {
		return nil, err
	}
	c := &Client{url: server.String(), token: token, http: *http.DefaultClient}
	if config.HTTPClient != nil {
		c.http = *config.HTTPClient
	}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

func tokenSource(config Config) (func(context.Context) (string, error), error) {
	switch {
	case config.Token != "" && config.TokenFile != "", config.TokenFunc != nil && config.Token+config.TokenFile != "":
		return nil, refusal.Invalid("more than one of Token, TokenFile and TokenFunc is set").Fix("set one of them")
	case config.TokenFunc != nil:
		return config.TokenFunc, nil
	case config.TokenFile != "":
		return func(context.Context) (string, error) { return readTokenFile(config.TokenFile) }, nil
	case config.Token == "":
		return func(context.Context) (string, error) { return "", nil }, nil
	}
	token, err := credential.CleanToken(config.Token)
	if err != nil {
		return nil, refusal.Invalid("the token's value %v", err).Fix("give the token as the server issued it")
	}
	return func(context.Context) (string, error) { return token, nil }, nil
}

func readTokenFile(path string) (string, error) {
	token, err := credential.ReadToken(path)
	if err != nil {
		return "", refusal.New(gitshelf.ErrUnauthenticated, "%v", err).Fix("%s", credential.RenewFix)
	}
	return token, nil
}

// Whoami returns what the server makes of the token.
func (c *Client) Whoami(ctx context.Context) (gitshelf.Identity, error) {
	return call[gitshelf.Identity](ctx, c, to(routes.Whoami))
}

// OpenAPI returns the server's OpenAPI document. It needs no token.
func (c *Client) OpenAPI(ctx context.Context) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, to(routes.OpenAPI("json")))
}

// URL returns the server's address, without a trailing slash.
func (c *Client) URL() string { return c.url }
