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
