package client

import (
	"context"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

func webhooksRoute(scope string) route {
	if strings.Contains(scope, "/") {
		return projectRoute(scope).at("webhooks")
	}
	return orgRoute(scope).at("webhooks")
}

var webhookName = regexp.MustCompile(`^[\w.-]+$`)

// webhookRoute keeps a URL that is given in the name's place out of the server's log.
func webhookRoute(scope, name string) route {
	if !webhookName.MatchString(name) {
		return route{err: refusal.New(gitshelf.ErrNotFound, "that is no webhook's name").Fix("give it as gitshelf webhook list shows it")}
	}
	return webhooksRoute(scope).at(name)
}

// AddWebhook has the events that follow sent to a URL: those of one project if
// scope is "org/name", and of all its projects if it is "org". A secret that
// the server makes is returned only here.
func (c *Client) AddWebhook(ctx context.Context, scope string, request gitshelf.WebhookRequest) (gitshelf.IssuedWebhook, error) {
	return call[gitshelf.IssuedWebhook](ctx, c, post(webhooksRoute(scope), "").with(request))
}

// ListWebhooks returns the webhooks of scope itself, by name.
func (c *Client) ListWebhooks(ctx context.Context, scope string) ([]gitshelf.WebhookStatus, error) {
	return list(ctx, c, webhooksRoute(scope), nil, func(page wire.WebhookList) ([]gitshelf.WebhookStatus, string) { return page.Webhooks, "" })
}

// UpdateWebhook changes a webhook's URL or filters. Undelivered events are tried at once.
func (c *Client) UpdateWebhook(ctx context.Context, scope, name string, settings gitshelf.WebhookSettings) (gitshelf.Webhook, error) {
	return call[gitshelf.Webhook](ctx, c, patch(webhookRoute(scope, name)).with(settings))
}

// RotateWebhookSecret makes secret sign, or for "" a new one of the server's.
// The one that it replaces also signs for 24 hours.
func (c *Client) RotateWebhookSecret(ctx context.Context, scope, name, secret string) (gitshelf.IssuedWebhook, error) {
	return call[gitshelf.IssuedWebhook](ctx, c, post(webhookRoute(scope, name).at("rotate"), "").with(wire.WebhookRotation{Secret: secret}))
}

// RemoveWebhook ends a webhook, with its log and its undelivered events.
func (c *Client) RemoveWebhook(ctx context.Context, scope, name string) error {
	return c.remove(ctx, webhookRoute(scope, name), nil)
}

// ReplayWebhook has a project's events delivered again. It does not wait for them.
func (c *Client) ReplayWebhook(ctx context.Context, scope, name string, replay gitshelf.WebhookReplay) (gitshelf.Webhook, error) {
	return call[gitshelf.Webhook](ctx, c, post(webhookRoute(scope, name).at("replay"), "").with(replay))
}

// ListWebhookDeliveries returns a webhook's latest attempts, newest first. A
// limit of zero gives all that the server keeps.
func (c *Client) ListWebhookDeliveries(ctx context.Context, scope, name string, limit int) ([]gitshelf.WebhookDelivery, error) {
	return list(ctx, c, webhookRoute(scope, name).at("deliveries"), query{"limit": number(limit)},
		func(page wire.WebhookDeliveryList) ([]gitshelf.WebhookDelivery, string) {
			if limit > 0 {
				page.Next = ""
			}
			return page.Deliveries, page.Next
		})
}
