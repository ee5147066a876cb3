package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) demandRoutes() {
	handle(a, routes.ListDemands, a.listDemands)
	handle(a, routes.GetDemand, a.getDemand)
	handle(a, routes.CloseDemand, a.closeDemand)
	handle(a, routes.RevertDemand, a.revertDemand)
}

type listDemandsInput struct {
	ProjectParams
	PageParams
}

func (a *API) listDemands(ctx context.Context, call access.Call, in *listDemandsInput) (*answer[wire.DemandList], error) {
	demands, next, err := a.service.Demands.List(ctx, call, in.project(), in.page())
	return reply(wire.DemandList{Demands: list(demands), Next: next}, err)
}

type demandInput struct {
	ProjectParams
	ID string `path:"id" example:"fix-login"`
}

func (a *API) getDemand(ctx context.Context, call access.Call, in *demandInput) (*answer[gitshelf.DemandView], error) {
	view, err := a.service.Demands.Get(ctx, call, in.project(), in.ID)
	view.Pushes, view.Lessons = list(view.Pushes), list(view.Lessons)
	return reply(view, err)
}

func (a *API) closeDemand(ctx context.Context, call access.Call, in *demandInput) (*answer[gitshelf.Demand], error) {
	return reply(a.service.Demands.Close(ctx, call, in.project(), in.ID))
}

type revertDemandInput struct {
	ProjectParams
	ID   string `path:"id" example:"fix-login"`
	Body *gitshelf.RevertRequest
}

func (a *API) revertDemand(ctx context.Context, call access.Call, in *revertDemandInput) (*answer[gitshelf.Revert], error) {
	revert, err := a.service.Demands.Revert(ctx, call, in.project(), in.ID, in.Body != nil && in.Body.DryRun)
	revert.Paths, revert.Skipped = list(revert.Paths), list(revert.Skipped)
	return reply(revert, err)
}
