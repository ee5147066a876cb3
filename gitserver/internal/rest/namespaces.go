package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

type namespaceInput struct {
	OrgParam
	Namespace string `path:"namespace" doc:"One of the cluster that the server trusts"`
}

func (a *API) namespaceRoutes() {
	handle(a, routes.AddNamespace, func(ctx context.Context, call access.Call, in *namespaceInput) (*answer[gitshelf.Namespace], error) {
		return reply(a.service.People.AddNamespace(ctx, call, in.Org, in.Namespace))
	})
	handle(a, routes.ListNamespaces, func(ctx context.Context, call access.Call, in *OrgParam) (*answer[wire.NamespaceList], error) {
		namespaces, err := a.service.People.Namespaces(ctx, call, in.Org)
		return reply(wire.NamespaceList{Namespaces: list(namespaces)}, err)
	})
	handle(a, routes.RemoveNamespace, func(ctx context.Context, call access.Call, in *namespaceInput) (*nothing, error) {
		return nil, a.service.People.RemoveNamespace(ctx, call, in.Org, in.Namespace)
	})
}
