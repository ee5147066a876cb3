package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/people"
)

func (a *API) personalTokenRoutes() {
	handle(a, routes.CreateSecret.Personal, func(ctx context.Context, call access.Call, in *createPersonalTokenInput) (*answer[gitshelf.IssuedToken], error) {
		return a.createSecret(ctx, call, people.Holder{Person: in.Person}, orZero(in.Body))
	})
	handle(a, routes.ListSecrets.Personal, func(ctx context.Context, call access.Call, in *listPersonalTokensInput) (*answer[wire.SecretList], error) {
		return secretList(a.service.People.Secrets(ctx, call, people.Holder{Person: in.Person}, in.All))
	})
	handle(a, routes.RevokeSecret.Personal, func(ctx context.Context, call access.Call, in *personalCredentialInput) (*nothing, error) {
		return nil, a.service.People.RevokeSecret(ctx, call, people.Holder{Person: in.Person}, in.ID)
	})
}

func (a *API) serviceTokenRoutes() {
	handle(a, routes.CreateSecret.Service, func(ctx context.Context, call access.Call, in *createServiceTokenInput) (*answer[gitshelf.IssuedToken], error) {
		return a.createSecret(ctx, call, people.Holder{Org: in.Org}, orZero(in.Body))
	})
	handle(a, routes.ListSecrets.Service, func(ctx context.Context, call access.Call, in *listServiceTokensInput) (*answer[wire.SecretList], error) {
		return secretList(a.service.People.Secrets(ctx, call, people.Holder{Org: in.Org}, in.All))
	})
	handle(a, routes.RevokeSecret.Service, func(ctx context.Context, call access.Call, in *serviceTokenInput) (*nothing, error) {
		return nil, a.service.People.RevokeSecret(ctx, call, people.Holder{Org: in.Org}, in.ID)
	})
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
