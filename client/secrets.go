package client

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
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
	return c.createSecret(ctx, personRoute(person), request)
}

// ListPersonalTokens returns a person's tokens, oldest first, without their values.
func (c *Client) ListPersonalTokens(ctx context.Context, person string, filter SecretFilter) ([]gitshelf.Secret, error) {
	return c.listSecrets(ctx, personRoute(person), filter)
}

// RevokePersonalToken stops the person's token with this id.
func (c *Client) RevokePersonalToken(ctx context.Context, person, id string) error {
	return c.remove(ctx, personRoute(person).at("tokens").at(id), nil)
}

// CreateServiceToken makes a token that creates projects and mints demand tokens in one organisation.
func (c *Client) CreateServiceToken(ctx context.Context, org string, request SecretRequest) (gitshelf.IssuedToken, error) {
	return c.createSecret(ctx, orgRoute(org), request)
}

// ListServiceTokens returns an organisation's tokens, oldest first, without their values.
func (c *Client) ListServiceTokens(ctx context.Context, org string, filter SecretFilter) ([]gitshelf.Secret, error) {
	return c.listSecrets(ctx, orgRoute(org), filter)
}

// ListServiceTokensMadeBy returns the live service tokens that a person made, in any organisation.
func (c *Client) ListServiceTokensMadeBy(ctx context.Context, person string) ([]gitshelf.Secret, error) {
	return list(ctx, c, personRoute(person).at("service-tokens"), query{},
		func(page wire.SecretList) ([]gitshelf.Secret, string) { return page.Tokens, "" })
}

// RevokeServiceToken stops the organisation's token with this id, and the
// demand tokens that it last minted or renewed.
func (c *Client) RevokeServiceToken(ctx context.Context, org, id string) error {
	return c.remove(ctx, orgRoute(org).at("tokens").at(id), nil)
}

func (c *Client) createSecret(ctx context.Context, owner route, request SecretRequest) (gitshelf.IssuedToken, error) {
	body := wire.SecretRequest{Name: request.Name}
	if request.TTL != 0 {
		body.TTL = request.TTL.String()
	}
	return call[gitshelf.IssuedToken](ctx, c, post(owner.at("tokens"), "").with(body))
}

func (c *Client) listSecrets(ctx context.Context, owner route, filter SecretFilter) ([]gitshelf.Secret, error) {
	return list(ctx, c, owner.at("tokens"), query{"all": boolean(filter.All)},
		func(page wire.SecretList) ([]gitshelf.Secret, string) { return page.Tokens, "" })
}
