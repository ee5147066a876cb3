package rest

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) identityRoutes() {
	huma.Register(a.huma, a.operation(routes.LoginInfo, huma.Operation{}), func(context.Context, *nothing) (*answer[gitshelf.LoginInfo], error) {
		return reply(a.service.People.LoginInfo(), nil)
	})
	handle(a, routes.Whoami, whoami)
	handle(a, routes.RotateSigningKey, a.rotateSigningKey)
}

func whoami(_ context.Context, call access.Call, _ *nothing) (*answer[gitshelf.Identity], error) {
	return reply(call.Identity, nil)
}

func (a *API) rotateSigningKey(ctx context.Context, call access.Call, _ *nothing) (*answer[wire.SigningKey], error) {
	id, err := a.service.People.RotateSigningKey(ctx, call)
	return reply(wire.SigningKey{ID: id}, err)
}
