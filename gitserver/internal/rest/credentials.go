package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const credentialPath = orgPath + "/credentials/{credential}"

func (a *API) credentialRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPut, Path: credentialPath, OperationID: "set-credential",
		Summary:  "Add a credential that an organisation's mirrors share, or rotate it",
		Metadata: exampleBody(`{"match": "github.com/acme/", "token": "TOKEN"}`),
	}, func(ctx context.Context, call access.Call, in *setCredentialInput) (*answer[gitshelf.Credential], error) {
		return reply(a.service.Mirrors.SetCredential(ctx, call, in.Org, in.Credential, in.Body))
	})
	route(a, huma.Operation{
		Method: http.MethodGet, Path: orgPath + "/credentials", OperationID: "list-credentials",
		Summary: "List an organisation's shared credentials",
	}, func(ctx context.Context, call access.Call, in *OrgParam) (*answer[wire.CredentialList], error) {
		credentials, err := a.service.Mirrors.Credentials(ctx, call, in.Org)
		return reply(wire.CredentialList{Credentials: list(credentials)}, err)
	})
	route(a, huma.Operation{
		Method: http.MethodDelete, Path: credentialPath, OperationID: "remove-credential",
		Summary: "Remove a shared credential that no mirror uses",
	}, func(ctx context.Context, call access.Call, in *CredentialParams) (*nothing, error) {
		return nil, a.service.Mirrors.RemoveCredential(ctx, call, in.Org, in.Credential)
	})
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
