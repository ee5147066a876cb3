package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/core"
	"github.com/gitshelf/gitshelf/internal/wire"
)

const (
	mirrorPath     = projectPath + "/mirrors/{mirror}"
	credentialPath = orgPath + "/credentials/{credential}"
)

func (a *API) mirrorRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPut, Path: mirrorPath, OperationID: "put-mirror",
		Summary:     "Add a mirror, or change it",
		Description: "The remote is tried at once. If it is down or refuses the credential, the mirror is stored and its state says so.",
		Metadata:    exampleBody(`{"url": "https://github.com/acme/app.git", "token": "TOKEN"}`),
	}, func(ctx context.Context, call core.Call, in *putMirrorInput) (*answer[gitshelf.MirrorStatus], error) {
		return reply(a.service.PutMirror(ctx, call, in.project(), in.Mirror, in.Body))
	})
	route(a, huma.Operation{
		Method: http.MethodGet, Path: projectPath + "/mirrors", OperationID: "list-mirrors",
		Summary: "List a project's mirrors",
	}, func(ctx context.Context, call core.Call, in *ProjectParams) (*answer[wire.MirrorList], error) {
		mirrors, err := a.service.Mirrors(ctx, call, in.project())
		return reply(wire.MirrorList{Mirrors: list(mirrors)}, err)
	})
	route(a, huma.Operation{
		Method: http.MethodGet, Path: mirrorPath, OperationID: "get-mirror",
		Summary: "Show a mirror",
	}, func(ctx context.Context, call core.Call, in *MirrorParams) (*answer[gitshelf.MirrorStatus], error) {
		return reply(a.service.Mirror(ctx, call, in.project(), in.Mirror))
	})
	route(a, huma.Operation{
		Method: http.MethodPost, Path: mirrorPath + "/sync", OperationID: "sync-mirror",
		Summary: "Have a mirror try now", DefaultStatus: http.StatusAccepted,
		Metadata: exampleBody(`{"force": true, "ref": "refs/heads/main"}`),
	}, a.syncMirror)
	route(a, huma.Operation{
		Method: http.MethodDelete, Path: mirrorPath, OperationID: "remove-mirror",
		Summary: "Remove a mirror", Description: "The remote keeps what it has.",
	}, func(ctx context.Context, call core.Call, in *MirrorParams) (*nothing, error) {
		return nil, a.service.RemoveMirror(ctx, call, in.project(), in.Mirror)
	})
	a.credentialRoutes()
}

func (a *API) syncMirror(ctx context.Context, call core.Call, in *syncMirrorInput) (*answer[wire.MirrorSyncReceipt], error) {
	var request gitshelf.MirrorSync
	if in.Body != nil {
		request = *in.Body
	}
	seq, err := a.service.SyncMirror(ctx, call, in.project(), in.Mirror, request)
	return reply(wire.MirrorSyncReceipt{Seq: seq}, err)
}

func (a *API) credentialRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPut, Path: credentialPath, OperationID: "set-credential",
		Summary:  "Add a credential that an organisation's mirrors share, or rotate it",
		Metadata: exampleBody(`{"match": "github.com/acme/", "token": "TOKEN"}`),
	}, func(ctx context.Context, call core.Call, in *setCredentialInput) (*answer[gitshelf.Credential], error) {
		return reply(a.service.SetCredential(ctx, call, in.Org, in.Credential, in.Body))
	})
	route(a, huma.Operation{
		Method: http.MethodGet, Path: orgPath + "/credentials", OperationID: "list-credentials",
		Summary: "List an organisation's shared credentials",
	}, func(ctx context.Context, call core.Call, in *OrgParam) (*answer[wire.CredentialList], error) {
		credentials, err := a.service.Credentials(ctx, call, in.Org)
		return reply(wire.CredentialList{Credentials: list(credentials)}, err)
	})
	route(a, huma.Operation{
		Method: http.MethodDelete, Path: credentialPath, OperationID: "remove-credential",
		Summary: "Remove a shared credential that no mirror uses",
	}, func(ctx context.Context, call core.Call, in *CredentialParams) (*nothing, error) {
		return nil, a.service.RemoveCredential(ctx, call, in.Org, in.Credential)
	})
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

// CredentialParams are the parameters of credentialPath.
type CredentialParams struct {
	OrgParam
	Credential string `path:"credential" example:"github"`
}

type setCredentialInput struct {
	CredentialParams
	Body gitshelf.CredentialRequest
}
