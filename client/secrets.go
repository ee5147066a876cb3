package client

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// SecretRequest asks for a personal or service token.
type SecretRequest struct {
	// Name says what the token is for.
	Name string
	// TTL is [gitshelf.DefaultSecretTTL] when zero.
	TTL time.Duration
}

// SecretFilter narrows a list of personal or service tokens.
type SecretFilter struct {
	// All includes expired and revoked tokens.
	All bool
}

// CreatePersonalToken makes a token that acts as the person.
func (c *Client) CreatePersonalToken(ctx context.Context, person string, request SecretRequest) (gitshelf.IssuedToken, error) {
	return c.createSecret(ctx, to(routes.CreateSecret.Personal, person), request)
}

// ListPersonalTokens returns a person's tokens, oldest first, without their values.
func (c *Client) ListPersonalTokens(ctx context.Context, person string, filter SecretFilter) ([]gitshelf.Secret, error) {
	return c.listSecrets(ctx, to(routes.ListSecrets.Personal, person), filter)
}

// RevokePersonalToken stops the person's token with this id.
func (c *Client) RevokePersonalToken(ctx context.Context, person, id string) error {
	return c.remove(ctx, to(routes.RevokeSecret.Personal, person, id))
}

// CreateServiceToken makes a token that creates projects and mints demand tokens in one organisation.
func (c *Client) CreateServiceToken(ctx context.Context, org string, request SecretRequest) (gitshelf.IssuedToken, error) {
	return c.createSecret(ctx, to(routes.CreateSecret.Service, org), request)
}

// ListServiceTokens returns an organisation's tokens, oldest first, without their values.
func (c *Client) ListServiceTokens(ctx context.Context, org string, filter SecretFilter) ([]gitshelf.Secret, error) {
	return c.listSecrets(ctx, to(routes.ListSecrets.Service, org), filter)
}

// ListServiceTokensMadeBy returns the live service tokens that a person made, in any organisation.
func (c *Client) ListServiceTokensMadeBy(ctx context.Context, person string) ([]gitshelf.Secret, error) {
	return list(ctx, c, to(routes.ListServiceTokensMadeBy, person),
		func(page wire.SecretList) ([]gitshelf.Secret, string) { return page.Tokens, "" })
}

// RevokeServiceToken stops the organisation's token with this id, and the
// demand tokens that it last minted or renewed.
func (c *Client) RevokeServiceToken(ctx context.Context, org, id string) error {
	return c.remove(ctx, to(routes.RevokeSecret.Service, org, id))
}

func (c *Client) createSecret(ctx context.Context, r request, secret SecretRequest) (gitshelf.IssuedToken, error) {
	body := wire.SecretRequest{Name: secret.Name}
	if secret.TTL != 0 {
		body.TTL = secret.TTL.String()
	}
	return call[gitshelf.IssuedToken](ctx, c, r.with(body))
}

func (c *Client) listSecrets(ctx context.Context, r request, filter SecretFilter) ([]gitshelf.Secret, error) {
	return list(ctx, c, r.where(query{"all": boolean(filter.All)}),
		func(page wire.SecretList) ([]gitshelf.Secret, string) { return page.Tokens, "" })
}

// CreateToken mints a token that opens one project for one demand.
func (c *Client) CreateToken(ctx context.Context, project string, request gitshelf.TokenRequest) (gitshelf.IssuedToken, error) {
	body := wire.TokenRequest{
		Demand: request.Demand, Title: request.Title, Description: request.Description,
		Agent: request.Agent, Access: request.Access, Paths: request.Paths, Pod: request.Pod,
	}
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
