package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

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
