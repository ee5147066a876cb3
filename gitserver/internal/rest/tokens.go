package rest

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/people"
)

func (a *API) tokenRoutes() {
	handle(a, routes.CreateToken, a.createToken)
	handle(a, routes.ListTokens, a.listTokens)
	handle(a, routes.RenewToken, a.renewToken)
	handle(a, routes.RevokeToken, a.revokeToken)
}

type createTokenInput struct {
	ProjectParams
	Body wire.TokenRequest
}

func (a *API) createToken(ctx context.Context, call access.Call, in *createTokenInput) (*answer[gitshelf.IssuedToken], error) {
	ttl, err := parseTTL(in.Body.TTL)
	if err != nil {
		return nil, err
	}
	request := gitshelf.TokenRequest{
		Demand:      in.Body.Demand,
		Title:       in.Body.Title,
		Description: in.Body.Description,
		Agent:       in.Body.Agent,
		Access:      in.Body.Access,
		TTL:         ttl,
		Paths:       in.Body.Paths,
		Pod:         in.Body.Pod,
	}
	if in.Body.Person != nil {
		request.Person = *in.Body.Person
	}
	return reply(a.service.Demands.CreateToken(ctx, call, in.project(), request))
}

func parseTTL(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	ttl, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var count uint64
		count, err = strconv.ParseUint(days, 10, 16)
		ttl = time.Duration(count) * 24 * time.Hour
	}
	// Zero would be taken for the default.
	if err != nil || ttl == 0 {
		return 0, refusal.Invalid("ttl is not a duration above zero").
			Fix(`give a number and a unit, such as "90s", "15m", "24h" or "30d"`)
	}
	return ttl, nil
}

type listTokensInput struct {
	ProjectParams
	Demand string `query:"demand" doc:"Only this demand's tokens"`
	All    bool   `query:"all" doc:"Include expired and revoked tokens"`
	PageParams
}

func (a *API) listTokens(ctx context.Context, call access.Call, in *listTokensInput) (*answer[wire.TokenList], error) {
	tokens, next, err := a.service.Demands.Tokens(ctx, call, in.project(), in.Demand, in.All, in.page())
	return reply(wire.TokenList{Tokens: list(tokens), Next: next}, err)
}

type tokenInput struct {
	ProjectParams
	ID string `path:"id" doc:"The token's id, not its secret"`
}

func (a *API) revokeToken(ctx context.Context, call access.Call, in *tokenInput) (*nothing, error) {
	return nil, a.service.Demands.RevokeToken(ctx, call, in.project(), in.ID)
}

type renewTokenInput struct {
	ProjectParams
	ID   string `path:"id" doc:"The token's id, not its secret"`
	Body wire.Renewal
}

func (a *API) renewToken(ctx context.Context, call access.Call, in *renewTokenInput) (*answer[gitshelf.IssuedToken], error) {
	ttl, err := parseTTL(in.Body.TTL)
	if err != nil {
		return nil, err
	}
	return reply(a.service.Demands.RenewToken(ctx, call, in.project(), in.ID, ttl))
}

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
