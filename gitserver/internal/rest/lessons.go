package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) lessonRoutes() {
	handle(a, routes.BriefForCheckout, a.briefForCheckout)
	handle(a, routes.ListSources, a.listSources)
	handle(a, routes.ReportSources, a.reportSources)
}

type briefForCheckoutInput struct {
	ProjectParams
	ID   string `path:"id" example:"fix-login"`
	Body wire.BriefRequest
}

func (a *API) briefForCheckout(ctx context.Context, call access.Call, in *briefForCheckoutInput) (*answer[gitshelf.Brief], error) {
	return reply(a.service.Reads.Brief(ctx, call, in.project(), in.ID, in.Body))
}

func (a *API) listSources(ctx context.Context, call access.Call, in *ProjectParams) (*answer[wire.SourceList], error) {
	sources, err := a.service.Lessons.Sources(ctx, call, in.project())
	return reply(wire.SourceList{Sources: list(sources)}, err)
}

type reportSourcesInput struct {
	ProjectParams
	Body wire.SourceReport
}

func (a *API) reportSources(ctx context.Context, call access.Call, in *reportSourcesInput) (*struct{}, error) {
	return nil, a.service.Lessons.Report(ctx, call, in.project(), in.Body.Checks)
}
