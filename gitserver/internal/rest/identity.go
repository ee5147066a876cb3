package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) identityRoutes() {
	login := huma.Operation{
		Method: http.MethodGet, Path: "/login", OperationID: "login-info",
		Summary:  "Show how to sign in",
		Security: []map[string][]string{{}}, // no token needed
	}
	a.describe(&login)
	huma.Register(a.huma, login, func(context.Context, *nothing) (*answer[gitshelf.LoginInfo], error) {
		return reply(a.service.People.LoginInfo(), nil)
	})
	route(a, huma.Operation{
		Method: http.MethodGet, Path: "/whoami", OperationID: "whoami",
		Summary: "Show what the server makes of the token",
	}, whoami)
	route(a, huma.Operation{
		Method: http.MethodPost, Path: "/signing-keys/rotate", OperationID: "rotate-signing-key",
		Summary:     "Sign new tokens with a new key",
		Description: "Live tokens keep working.",
	}, a.rotateSigningKey)
}

func whoami(_ context.Context, call access.Call, _ *nothing) (*answer[gitshelf.Identity], error) {
	return reply(call.Identity, nil)
}

func (a *API) rotateSigningKey(ctx context.Context, call access.Call, _ *nothing) (*answer[wire.SigningKey], error) {
	id, err := a.service.People.RotateSigningKey(ctx, call)
	return reply(wire.SigningKey{ID: id}, err)
}
