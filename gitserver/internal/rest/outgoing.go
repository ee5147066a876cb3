package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) mirrorRoutes() {
	handle(a, routes.PutMirror, func(ctx context.Context, call access.Call, in *putMirrorInput) (*answer[gitshelf.MirrorStatus], error) {
		return reply(a.service.Mirrors.Put(ctx, call, in.project(), in.Mirror, in.Body))
	})
	handle(a, routes.ListMirrors, func(ctx context.Context, call access.Call, in *ProjectParams) (*answer[wire.MirrorList], error) {
		mirrors, err := a.service.Mirrors.List(ctx, call, in.project())
		return reply(wire.MirrorList{Mirrors: list(mirrors)}, err)
	})
	handle(a, routes.GetMirror, func(ctx context.Context, call access.Call, in *MirrorParams) (*answer[gitshelf.MirrorStatus], error) {
		return reply(a.service.Mirrors.Get(ctx, call, in.project(), in.Mirror))
	})
	handle(a, routes.SyncMirror, a.syncMirror)
	handle(a, routes.RemoveMirror, func(ctx context.Context, call access.Call, in *MirrorParams) (*nothing, error) {
		return nil, a.service.Mirrors.Remove(ctx, call, in.project(), in.Mirror)
	})
}

func (a *API) syncMirror(ctx context.Context, call access.Call, in *syncMirrorInput) (*answer[wire.MirrorSyncReceipt], error) {
	seq, err := a.service.Mirrors.Sync(ctx, call, in.project(), in.Mirror, orZero(in.Body))
	return reply(wire.MirrorSyncReceipt{Seq: seq}, err)
}

// MirrorParams name one mirror.
type MirrorParams struct {
	ProjectParams
	Mirror string `path:"mirror" example:"github"`
}

type putMirrorInput struct {
	MirrorParams
	Body gitshelf.MirrorRequest
}

type syncMirrorInput struct {
	MirrorParams
	Body *gitshelf.MirrorSync
}

func (a *API) credentialRoutes() {
	handle(a, routes.SetCredential, func(ctx context.Context, call access.Call, in *setCredentialInput) (*answer[gitshelf.Credential], error) {
		return reply(a.service.Mirrors.SetCredential(ctx, call, in.Org, in.Credential, in.Body))
	})
	handle(a, routes.ListCredentials, func(ctx context.Context, call access.Call, in *OrgParam) (*answer[wire.CredentialList], error) {
		credentials, err := a.service.Mirrors.Credentials(ctx, call, in.Org)
		return reply(wire.CredentialList{Credentials: list(credentials)}, err)
	})
	handle(a, routes.RemoveCredential, func(ctx context.Context, call access.Call, in *CredentialParams) (*nothing, error) {
		return nil, a.service.Mirrors.RemoveCredential(ctx, call, in.Org, in.Credential)
	})
}

// CredentialParams name one shared credential.
type CredentialParams struct {
	OrgParam
	Credential string `path:"credential" example:"github"`
}

type setCredentialInput struct {
	CredentialParams
	Body gitshelf.CredentialRequest
}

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
