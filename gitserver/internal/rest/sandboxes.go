package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) sandboxRoutes() {
	handle(a, routes.ReportSandbox, a.reportSandbox)
}

type reportSandboxInput struct {
	ProjectParams
	Body gitshelf.SandboxReport
}

func (a *API) reportSandbox(ctx context.Context, call access.Call, in *reportSandboxInput) (*answer[gitshelf.Event], error) {
	return reply(a.service.Demands.ReportSandbox(ctx, call, in.project(), in.Body))
}
