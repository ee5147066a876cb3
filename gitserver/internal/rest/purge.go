package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) purgeRoutes() {
	handle(a, routes.PurgeProject, a.purge)
	handle(a, routes.ListPurges, a.listPurges)
}

type purgeInput struct {
	ProjectParams
	Body gitshelf.PurgeRequest
}

func (a *API) purge(ctx context.Context, call access.Call, in *purgeInput) (*answer[gitshelf.PurgeReport], error) {
	return reply(a.service.Upkeep.Purge(ctx, call, in.project(), in.Body))
}

type listPurgesInput struct{ ProjectParams }

func (a *API) listPurges(ctx context.Context, call access.Call, in *listPurgesInput) (*answer[wire.PurgeList], error) {
	purges, err := a.service.Upkeep.Purges(ctx, call, in.project())
	return reply(wire.PurgeList{Purges: list(purges)}, err)
}
