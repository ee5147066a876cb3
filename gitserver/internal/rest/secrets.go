package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/people"
)

func (a *API) personalTokenRoutes() {
	create, index, revoke := secretOperations(personPath, "personal")
	route(a, create, func(ctx context.Context, call access.Call, in *createPersonalTokenInput) (*answer[gitshelf.IssuedToken], error) {
		return a.createSecret(ctx, call, people.Holder{Person: in.Person}, orZero(in.Body))
	})
	route(a, index, func(ctx context.Context, call access.Call, in *listPersonalTokensInput) (*answer[wire.SecretList], error) {
		return secretList(a.service.People.Secrets(ctx, call, people.Holder{Person: in.Person}, in.All))
	})
	route(a, revoke, func(ctx context.Context, call access.Call, in *personalCredentialInput) (*nothing, error) {
		return nil, a.service.People.RevokeSecret(ctx, call, people.Holder{Person: in.Person}, in.ID)
	})
}

func (a *API) serviceTokenRoutes() {
	create, index, revoke := secretOperations(orgPath, "service")
	route(a, create, func(ctx context.Context, call access.Call, in *createServiceTokenInput) (*answer[gitshelf.IssuedToken], error) {
		return a.createSecret(ctx, call, people.Holder{Org: in.Org}, orZero(in.Body))
	})
	route(a, index, func(ctx context.Context, call access.Call, in *listServiceTokensInput) (*answer[wire.SecretList], error) {
		return secretList(a.service.People.Secrets(ctx, call, people.Holder{Org: in.Org}, in.All))
	})
	route(a, revoke, func(ctx context.Context, call access.Call, in *serviceTokenInput) (*nothing, error) {
		return nil, a.service.People.RevokeSecret(ctx, call, people.Holder{Org: in.Org}, in.ID)
	})
}

func secretOperations(holderPath, kind string) (create, index, revoke huma.Operation) {
	create = huma.Operation{
		Method: http.MethodPost, Path: holderPath + "/tokens", OperationID: "create-" + kind + "-token",
		Summary:       "Mint a " + kind + " token",
		Description:   "Its value is shown again only to a repeat under the same Idempotency-Key.",
		DefaultStatus: http.StatusCreated,
		Metadata:      exampleBody(`{"name": "what it is for", "ttl": "30d"}`),
	}
	index = huma.Operation{
		Method: http.MethodGet, Path: holderPath + "/tokens", OperationID: "list-" + kind + "-tokens",
		Summary: "List " + kind + " tokens, without their values",
	}
	revoke = huma.Operation{
		Method: http.MethodDelete, Path: holderPath + "/tokens/{id}", OperationID: "revoke-" + kind + "-token",
		Summary: "Revoke a " + kind + " token",
	}
	return create, index, revoke
}

type createPersonalTokenInput struct {
	PersonParam
	Body *wire.SecretRequest
}

type createServiceTokenInput struct {
	OrgParam
	Body *wire.SecretRequest
}

func (a *API) createSecret(ctx context.Context, call access.Call, holder people.Holder, request wire.SecretRequest) (*answer[gitshelf.IssuedToken], error) {
	ttl, err := parseTTL(request.TTL)
	if err != nil {
		return nil, err
	}
	return reply(a.service.People.CreateSecret(ctx, call, holder, request.Name, ttl))
}

type listPersonalTokensInput struct {
	PersonParam
	All bool `query:"all" doc:"Include expired and revoked tokens"`
}

type listServiceTokensInput struct {
	OrgParam
	All bool `query:"all" doc:"Include expired and revoked tokens"`
}

func secretList(secrets []gitshelf.Secret, err error) (*answer[wire.SecretList], error) {
	return reply(wire.SecretList{Tokens: list(secrets)}, err)
}

type personalCredentialInput struct {
	PersonParam
	ID string `path:"id" doc:"Its id, not its value"`
}

type serviceTokenInput struct {
	OrgParam
	ID string `path:"id" doc:"Its id, not its value"`
}
