package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

type setQuotaInput struct {
	ProjectParams
	Body wire.QuotaRequest
}

func (a *API) quotaRoutes() {
	handle(a, routes.GetUsage, func(ctx context.Context, call access.Call, in *ProjectParams) (*answer[gitshelf.Usage], error) {
		return reply(a.service.Projects.Usage(ctx, call, in.project()))
	})
	handle(a, routes.SetQuota, func(ctx context.Context, call access.Call, in *setQuotaInput) (*answer[gitshelf.Project], error) {
		return reply(a.service.Projects.SetQuota(ctx, call, in.project(), in.Body.Quota))
	})
}
