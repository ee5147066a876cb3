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
