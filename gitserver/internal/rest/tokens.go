package rest

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) tokenRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPost, Path: projectPath + "/tokens", OperationID: "create-token",
		Summary:       "Mint a token for one demand",
		DefaultStatus: http.StatusCreated,
		Metadata:      exampleBody(`{"demand": "fix-login", "access": "write", "ttl": "15m", "person": {"name": "Your Name", "email": "you@example.com"}}`),
	}, a.createToken)
	route(a, huma.Operation{
		Method: http.MethodGet, Path: projectPath + "/tokens", OperationID: "list-tokens",
		Summary: "List tokens, without their secrets",
	}, a.listTokens)
	route(a, huma.Operation{
		Method: http.MethodPatch, Path: projectPath + "/tokens/{id}", OperationID: "renew-token",
		Summary:  "Extend a token, and get a new secret for it",
		Metadata: exampleBody(`{"ttl": "1h"}`),
	}, a.renewToken)
	route(a, huma.Operation{
		Method: http.MethodDelete, Path: projectPath + "/tokens/{id}", OperationID: "revoke-token",
		Summary: "Revoke a token",
	}, a.revokeToken)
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
		Demand: in.Body.Demand,
		Agent:  in.Body.Agent,
		Access: in.Body.Access,
		TTL:    ttl,
		Paths:  in.Body.Paths,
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
