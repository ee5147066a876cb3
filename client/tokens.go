package client

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// CreateToken mints a token that opens one project for one demand.
func (c *Client) CreateToken(ctx context.Context, project string, request gitshelf.TokenRequest) (gitshelf.IssuedToken, error) {
	body := wire.TokenRequest{Demand: request.Demand, Agent: request.Agent, Access: request.Access, Paths: request.Paths}
	if request.Person != (gitshelf.Person{}) {
		body.Person = &request.Person
	}
	if request.TTL != 0 {
		body.TTL = request.TTL.String()
	}
	return call[gitshelf.IssuedToken](ctx, c, to(routes.CreateToken, project).keyed(request.IdempotencyKey).with(body))
}

// RenewToken makes a token last ttl from now, and returns a new secret for it.
// Its earlier secrets expire when they would have. A token that was revoked, or
// whose demand is closed, gives [gitshelf.ErrConflict].
func (c *Client) RenewToken(ctx context.Context, project, id string, ttl time.Duration) (gitshelf.IssuedToken, error) {
	var body wire.Renewal
	if ttl != 0 {
		body.TTL = ttl.String()
	}
	return call[gitshelf.IssuedToken](ctx, c, to(routes.RenewToken, project, id).with(body))
}

// TokenFilter narrows [Client.ListTokens].
type TokenFilter struct {
	// Demand keeps only that demand's tokens when set.
	Demand string
	// All includes expired and revoked tokens.
	All bool
}

// ListTokens returns a project's grants, oldest first, without their secrets.
func (c *Client) ListTokens(ctx context.Context, project string, filter TokenFilter) ([]gitshelf.Token, error) {
	return list(ctx, c, to(routes.ListTokens, project).where(query{"demand": filter.Demand, "all": boolean(filter.All)}),
		func(page wire.TokenList) ([]gitshelf.Token, string) { return page.Tokens, page.Next })
}

// RevokeToken stops the token with this id.
func (c *Client) RevokeToken(ctx context.Context, project, id string) error {
	return c.remove(ctx, to(routes.RevokeToken, project, id))
}

// RotateSigningKey signs new tokens with a new key, and returns its id. Live
// tokens keep working.
func (c *Client) RotateSigningKey(ctx context.Context) (string, error) {
	key, err := call[wire.SigningKey](ctx, c, to(routes.RotateSigningKey))
	return key.ID, err
}
