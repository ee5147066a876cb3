package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

type setOrgShelfInput struct {
	OrgParam
	Body gitshelf.OrgShelfRequest
}

func (a *API) orgShelfRoutes() {
	handle(a, routes.SetOrgShelf, func(ctx context.Context, call access.Call, in *setOrgShelfInput) (*answer[gitshelf.OrgShelfStatus], error) {
		return reply(a.service.OrgRules.Set(ctx, call, in.Org, in.Body))
	})
	handle(a, routes.GetOrgShelf, func(ctx context.Context, call access.Call, in *OrgParam) (*answer[gitshelf.OrgShelfStatus], error) {
		return reply(a.service.OrgRules.Status(ctx, call, in.Org))
	})
	handle(a, routes.RemoveOrgShelf, func(ctx context.Context, call access.Call, in *OrgParam) (*nothing, error) {
		return nil, a.service.OrgRules.Remove(ctx, call, in.Org)
	})
}
