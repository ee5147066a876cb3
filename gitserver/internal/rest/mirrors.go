package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const mirrorPath = projectPath + "/mirrors/{mirror}"

func (a *API) mirrorRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPut, Path: mirrorPath, OperationID: "put-mirror",
		Summary:     "Add a mirror, or change it",
		Description: "The remote is tried at once. If it is down or refuses the credential, the mirror is stored and its state says so.",
		Metadata:    exampleBody(`{"url": "https://github.com/acme/app.git", "token": "TOKEN"}`),
	}, func(ctx context.Context, call access.Call, in *putMirrorInput) (*answer[gitshelf.MirrorStatus], error) {
		return reply(a.service.Mirrors.Put(ctx, call, in.project(), in.Mirror, in.Body))
	})
	route(a, huma.Operation{
		Method: http.MethodGet, Path: projectPath + "/mirrors", OperationID: "list-mirrors",
		Summary: "List a project's mirrors",
	}, func(ctx context.Context, call access.Call, in *ProjectParams) (*answer[wire.MirrorList], error) {
		mirrors, err := a.service.Mirrors.List(ctx, call, in.project())
		return reply(wire.MirrorList{Mirrors: list(mirrors)}, err)
	})
	route(a, huma.Operation{
		Method: http.MethodGet, Path: mirrorPath, OperationID: "get-mirror",
		Summary: "Show a mirror",
	}, func(ctx context.Context, call access.Call, in *MirrorParams) (*answer[gitshelf.MirrorStatus], error) {
		return reply(a.service.Mirrors.Get(ctx, call, in.project(), in.Mirror))
	})
	route(a, huma.Operation{
		Method: http.MethodPost, Path: mirrorPath + "/sync", OperationID: "sync-mirror",
		Summary: "Have a mirror try now", DefaultStatus: http.StatusAccepted,
		Metadata: exampleBody(`{"force": true, "ref": "refs/heads/main"}`),
	}, a.syncMirror)
	route(a, huma.Operation{
		Method: http.MethodDelete, Path: mirrorPath, OperationID: "remove-mirror",
		Summary: "Remove a mirror", Description: "The remote keeps what it has.",
	}, func(ctx context.Context, call access.Call, in *MirrorParams) (*nothing, error) {
		return nil, a.service.Mirrors.Remove(ctx, call, in.project(), in.Mirror)
	})
}

func (a *API) syncMirror(ctx context.Context, call access.Call, in *syncMirrorInput) (*answer[wire.MirrorSyncReceipt], error) {
	seq, err := a.service.Mirrors.Sync(ctx, call, in.project(), in.Mirror, orZero(in.Body))
	return reply(wire.MirrorSyncReceipt{Seq: seq}, err)
}

// MirrorParams are the parameters of mirrorPath.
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
