package client

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

var mirrorPolls = timing.Backoff{First: 20 * time.Millisecond, Longest: time.Second}

// SetMirror adds a mirror or changes it. A remote that is down, or refuses the
// credential, is no error: the mirror is stored, and its status says so.
func (c *Client) SetMirror(ctx context.Context, project, name string, mirror gitshelf.MirrorRequest) (gitshelf.MirrorStatus, error) {
	return call[gitshelf.MirrorStatus](ctx, c, to(routes.PutMirror, project, name).with(mirror))
}

// Mirror returns how one mirror stands.
func (c *Client) Mirror(ctx context.Context, project, name string) (gitshelf.MirrorStatus, error) {
	return call[gitshelf.MirrorStatus](ctx, c, to(routes.GetMirror, project, name))
}

// ListMirrors returns a project's mirrors by name.
func (c *Client) ListMirrors(ctx context.Context, project string) ([]gitshelf.MirrorStatus, error) {
	return list(ctx, c, to(routes.ListMirrors, project), func(page wire.MirrorList) ([]gitshelf.MirrorStatus, string) { return page.Mirrors, "" })
}

// SyncMirror has a mirror try now, and waits for that try to end. How it went
// is in the status.
func (c *Client) SyncMirror(ctx context.Context, project, name string, sync gitshelf.MirrorSync) (gitshelf.MirrorStatus, error) {
	receipt, err := call[wire.MirrorSyncReceipt](ctx, c, to(routes.SyncMirror, project, name).with(sync))
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	for polls := 0; ; polls++ {
		if err := timing.Sleep(ctx, mirrorPolls.Limit(polls)); err != nil {
			return gitshelf.MirrorStatus{}, err
		}
		if status, err := c.Mirror(ctx, project, name); err != nil || status.TriedSeq >= receipt.Seq {
			return status, err
		}
	}
}

// RemoveMirror stops a mirror and forgets its secret. The remote keeps what it has.
func (c *Client) RemoveMirror(ctx context.Context, project, name string) error {
	return c.remove(ctx, to(routes.RemoveMirror, project, name))
}

// SetCredential adds a credential that the organisation's mirrors can share, or rotates it.
func (c *Client) SetCredential(ctx context.Context, org, name string, credential gitshelf.CredentialRequest) (gitshelf.Credential, error) {
	return call[gitshelf.Credential](ctx, c, to(routes.SetCredential, org, name).with(credential))
}

// ListCredentials returns an organisation's shared credentials by name.
func (c *Client) ListCredentials(ctx context.Context, org string) ([]gitshelf.Credential, error) {
	return list(ctx, c, to(routes.ListCredentials, org), func(page wire.CredentialList) ([]gitshelf.Credential, string) { return page.Credentials, "" })
}

// RemoveCredential fails with [gitshelf.ErrConflict] while a mirror uses it.
func (c *Client) RemoveCredential(ctx context.Context, org, name string) error {
	return c.remove(ctx, to(routes.RemoveCredential, org, name))
}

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
