package remote

import (
	"context"

	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
)

// Address lets another process use a server as this one does. It may hold a secret.
type Address struct {
	URL     string
	Token   Token
	CAFiles []string
}

// Address returns what Connect needs.
func (s *Server) Address() *Address {
	return &Address{URL: s.URL.String(), Token: s.Token, CAFiles: s.Trust.Files()}
}

// Connect reads no flag or variable. A login goes on being refreshed.
func (a Address) Connect() (*client.Client, error) {
	address, err := ParseURL(a.URL)
	if err != nil {
		return nil, err
	}
	roots, err := trust.Load(a.CAFiles...)
	if err != nil {
		return nil, err
	}
	config := client.Config{URL: a.URL, Token: a.Token.Secret, TokenFile: a.Token.File, HTTPClient: roots.HTTPClient()}
	if a.Token.IsLogin() {
		config.TokenFunc = func(ctx context.Context) (string, error) { return a.Token.Logins.Token(ctx, address) }
	}
	return client.New(config)
}
