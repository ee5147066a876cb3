package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) webhookRoutes() {
	a.webhookRoutesUnder(orgPath, "org")
	a.webhookRoutesUnder(projectPath, "project")
}

func (a *API) webhookRoutesUnder(scopePath, kind string) {
	under := func(op huma.Operation) huma.Operation {
		op.Path = scopePath + "/webhooks" + op.Path
		op.OperationID = strings.Replace(op.OperationID, "webhook", kind+"-webhook", 1)
		if scopePath == projectPath {
			op.Parameters = []*huma.Param{{Name: "name", In: "path", Required: true, Example: "app", Schema: &huma.Schema{Type: huma.TypeString}}}
		}
		return op
	}
	const shownOnce = "A secret that the server made is shown again only to a repeat under the same Idempotency-Key."
	route(a, under(huma.Operation{
		Method: http.MethodPost, OperationID: "add-webhook",
		Summary: "Add a webhook", Description: shownOnce, DefaultStatus: http.StatusCreated,
		Metadata: exampleBody(`{"name": "search-index", "url": "https://example.com/hooks/gitshelf", "types": ["push"], "paths": ["memory/"]}`),
	}), a.addWebhook)
	route(a, under(huma.Operation{
		Method: http.MethodGet, OperationID: "list-webhooks",
		Summary: "List webhooks and how they fare",
	}), a.listWebhooks)
	route(a, under(huma.Operation{
		Method: http.MethodPatch, Path: "/{webhook}", OperationID: "update-webhook",
		Summary: "Change a webhook's URL or filters", Description: "An empty list ends that filter.",
		Metadata: exampleBody(`{"url": "https://example.com/hooks/gitshelf"}`),
	}), a.updateWebhook)
	route(a, under(huma.Operation{
		Method: http.MethodDelete, Path: "/{webhook}", OperationID: "remove-webhook",
		Summary: "Remove a webhook",
	}), a.removeWebhook)
	route(a, under(huma.Operation{
		Method: http.MethodPost, Path: "/{webhook}/rotate", OperationID: "rotate-webhook-secret",
		Summary: "Replace a webhook's signing secret", Description: "The old one also signs for 24 hours. " + shownOnce,
		Metadata: exampleBody(`{}`),
	}), a.rotateWebhookSecret)
	route(a, under(huma.Operation{
		Method: http.MethodPost, Path: "/{webhook}/replay", OperationID: "replay-webhook",
		Summary:  "Deliver a project's events again",
		Metadata: exampleBody(`{"project": "acme/app", "from": 1}`),
	}), a.replayWebhook)
	route(a, under(huma.Operation{
		Method: http.MethodGet, Path: "/{webhook}/deliveries", OperationID: "list-webhook-deliveries",
		Summary: "List a webhook's latest attempts, newest first",
	}), a.listWebhookDeliveries)
}

// ScopeParams are the parameters of orgPath or of projectPath.
type ScopeParams struct {
	Org     string `path:"org" example:"acme"`
	project string
}

// Resolve implements huma.Resolver.
func (p *ScopeParams) Resolve(ctx huma.Context) []error {
	p.project = ctx.Param("name")
	return nil
}

func (p ScopeParams) scope() access.Scope { return access.Scope{Org: p.Org, Project: p.project} }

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
