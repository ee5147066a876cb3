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
