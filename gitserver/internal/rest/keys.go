package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) keyRoutes() {
	handle(a, routes.AddKey, a.addKey)
	handle(a, routes.ListKeys, a.listKeys)
	handle(a, routes.RemoveKey, a.removeKey)
}

type addKeyInput struct {
	PersonParam
	Body wire.KeyRequest
}

func (a *API) addKey(ctx context.Context, call access.Call, in *addKeyInput) (*answer[gitshelf.PublicKey], error) {
	return reply(a.service.People.AddKey(ctx, call, in.Person, in.Body))
}

func (a *API) listKeys(ctx context.Context, call access.Call, in *PersonParam) (*answer[wire.KeyList], error) {
	keys, err := a.service.People.Keys(ctx, call, in.Person)
	return reply(wire.KeyList{Keys: list(keys)}, err)
}

func (a *API) removeKey(ctx context.Context, call access.Call, in *personalCredentialInput) (*nothing, error) {
	return nil, a.service.People.RemoveKey(ctx, call, in.Person, in.ID)
}
