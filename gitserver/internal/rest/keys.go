package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) keyRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPost, Path: personPath + "/keys", OperationID: "add-key",
		Summary:       "Register an SSH key",
		DefaultStatus: http.StatusCreated,
		Metadata:      exampleBody(`{"name": "laptop", "key": "ssh-ed25519 AAAA..."}`),
	}, a.addKey)
	route(a, huma.Operation{
		Method: http.MethodGet, Path: personPath + "/keys", OperationID: "list-keys",
		Summary: "List SSH keys",
	}, a.listKeys)
	route(a, huma.Operation{
		Method: http.MethodDelete, Path: personPath + "/keys/{id}", OperationID: "remove-key",
		Summary: "Remove an SSH key",
	}, a.removeKey)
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
