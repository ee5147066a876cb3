package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) sessionRoutes() {
	handle(a, routes.CreateCockpitLink, a.createCockpitLink)
}

func (a *API) createCockpitLink(ctx context.Context, call access.Call, _ *nothing) (*answer[gitshelf.CockpitLink], error) {
	return reply(a.service.People.CockpitLink(ctx, call))
}
