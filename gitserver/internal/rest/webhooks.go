package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) webhookRoutes() {
	handleScoped(a, routes.AddWebhook, a.addWebhook)
	handleScoped(a, routes.ListWebhooks, a.listWebhooks)
	handleScoped(a, routes.UpdateWebhook, a.updateWebhook)
	handleScoped(a, routes.RemoveWebhook, a.removeWebhook)
	handleScoped(a, routes.RotateWebhookSecret, a.rotateWebhookSecret)
	handleScoped(a, routes.ReplayWebhook, a.replayWebhook)
	handleScoped(a, routes.ListWebhookDeliveries, a.listWebhookDeliveries)
}

// WebhookParams name one webhook.
type WebhookParams struct {
	ScopeParams
	Webhook string `path:"webhook" example:"search-index"`
}

type webhookInput[Body any] struct {
	WebhookParams
	Body Body
}

type addWebhookInput struct {
	ScopeParams
	Body gitshelf.WebhookRequest
}

func (a *API) addWebhook(ctx context.Context, call access.Call, in *addWebhookInput) (*answer[gitshelf.IssuedWebhook], error) {
	return reply(a.service.Webhooks.Add(ctx, call, in.scope(), in.Body))
}

func (a *API) listWebhooks(ctx context.Context, call access.Call, in *ScopeParams) (*answer[wire.WebhookList], error) {
	webhooks, err := a.service.Webhooks.List(ctx, call, in.scope())
	return reply(wire.WebhookList{Webhooks: list(webhooks)}, err)
}

func (a *API) updateWebhook(ctx context.Context, call access.Call, in *webhookInput[gitshelf.WebhookSettings]) (*answer[gitshelf.Webhook], error) {
	return reply(a.service.Webhooks.Update(ctx, call, in.scope(), in.Webhook, in.Body))
}

func (a *API) removeWebhook(ctx context.Context, call access.Call, in *WebhookParams) (*nothing, error) {
	return nil, a.service.Webhooks.Remove(ctx, call, in.scope(), in.Webhook)
}

func (a *API) rotateWebhookSecret(ctx context.Context, call access.Call, in *webhookInput[*wire.WebhookRotation]) (*answer[gitshelf.IssuedWebhook], error) {
	return reply(a.service.Webhooks.RotateSecret(ctx, call, in.scope(), in.Webhook, orZero(in.Body).Secret))
}

func (a *API) replayWebhook(ctx context.Context, call access.Call, in *webhookInput[gitshelf.WebhookReplay]) (*answer[gitshelf.Webhook], error) {
	return reply(a.service.Webhooks.Replay(ctx, call, in.scope(), in.Webhook, in.Body))
}

type listWebhookDeliveriesInput struct {
	WebhookParams
	PageParams
}

func (a *API) listWebhookDeliveries(ctx context.Context, call access.Call, in *listWebhookDeliveriesInput) (*answer[wire.WebhookDeliveryList], error) {
	deliveries, next, err := a.service.Webhooks.Deliveries(ctx, call, in.scope(), in.Webhook, in.page())
	return reply(wire.WebhookDeliveryList{Deliveries: list(deliveries), Next: next}, err)
}
