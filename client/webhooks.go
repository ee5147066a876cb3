package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// AddWebhook has the events that follow sent to a URL: those of one project if
// scope is "org/name", and of all its projects if it is "org". A secret that
// the server makes is returned only here.
func (c *Client) AddWebhook(ctx context.Context, scope string, request gitshelf.WebhookRequest) (gitshelf.IssuedWebhook, error) {
	return call[gitshelf.IssuedWebhook](ctx, c, toScope(routes.AddWebhook, scope).with(request))
}

// ListWebhooks returns the webhooks of scope itself, by name.
func (c *Client) ListWebhooks(ctx context.Context, scope string) ([]gitshelf.WebhookStatus, error) {
	return list(ctx, c, toScope(routes.ListWebhooks, scope), func(page wire.WebhookList) ([]gitshelf.WebhookStatus, string) { return page.Webhooks, "" })
}

// UpdateWebhook changes a webhook's URL or filters. Undelivered events are tried at once.
func (c *Client) UpdateWebhook(ctx context.Context, scope, name string, settings gitshelf.WebhookSettings) (gitshelf.Webhook, error) {
	return call[gitshelf.Webhook](ctx, c, toScope(routes.UpdateWebhook, scope, name).with(settings))
}

// RotateWebhookSecret makes secret sign, or for "" a new one of the server's.
// The one that it replaces also signs for 24 hours.
func (c *Client) RotateWebhookSecret(ctx context.Context, scope, name, secret string) (gitshelf.IssuedWebhook, error) {
	return call[gitshelf.IssuedWebhook](ctx, c, toScope(routes.RotateWebhookSecret, scope, name).with(wire.WebhookRotation{Secret: secret}))
}

// RemoveWebhook ends a webhook, with its log and its undelivered events.
func (c *Client) RemoveWebhook(ctx context.Context, scope, name string) error {
	return c.remove(ctx, toScope(routes.RemoveWebhook, scope, name))
}

// ReplayWebhook has a project's events delivered again. It does not wait for them.
func (c *Client) ReplayWebhook(ctx context.Context, scope, name string, replay gitshelf.WebhookReplay) (gitshelf.Webhook, error) {
	return call[gitshelf.Webhook](ctx, c, toScope(routes.ReplayWebhook, scope, name).with(replay))
}

// ListWebhookDeliveries returns a webhook's latest attempts, newest first. A
// limit of zero gives all that the server keeps.
func (c *Client) ListWebhookDeliveries(ctx context.Context, scope, name string, limit int) ([]gitshelf.WebhookDelivery, error) {
	return list(ctx, c, toScope(routes.ListWebhookDeliveries, scope, name).where(query{"limit": number(limit)}),
		func(page wire.WebhookDeliveryList) ([]gitshelf.WebhookDelivery, string) {
			if limit > 0 {
				page.Next = ""
			}
			return page.Deliveries, page.Next
		})
}
