package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

type setQuotaInput struct {
	ProjectParams
	Body wire.QuotaRequest
}

func (a *API) quotaRoutes() {
	route(a, huma.Operation{
		Method: http.MethodGet, Path: projectPath + "/usage", OperationID: "get-usage",
		Summary: "Show what a project stores, and its quota",
	}, func(ctx context.Context, call access.Call, in *ProjectParams) (*answer[gitshelf.Usage], error) {
		return reply(a.service.Projects.Usage(ctx, call, in.project()))
	})
	route(a, huma.Operation{
		Method: http.MethodPut, Path: projectPath + "/quota", OperationID: "set-quota",
		Summary: "Set a project's quota", Description: "Only an admin of the server may.",
		Metadata: exampleBody(`{"quota": 1073741824}`),
	}, func(ctx context.Context, call access.Call, in *setQuotaInput) (*answer[gitshelf.Project], error) {
		return reply(a.service.Projects.SetQuota(ctx, call, in.project(), in.Body.Quota))
	})
}
