package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) sandboxRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPost, Path: projectPath + "/sandbox-events", OperationID: "report-sandbox",
		Summary:       "Record that a sandbox is ready, or has failed or gone",
		DefaultStatus: http.StatusCreated,
		Metadata:      exampleBody(`{"name": "fix-1", "state": "ready", "demand": "fix-login"}`),
	}, a.reportSandbox)
}

type reportSandboxInput struct {
	ProjectParams
	Body gitshelf.SandboxReport
}

func (a *API) reportSandbox(ctx context.Context, call access.Call, in *reportSandboxInput) (*answer[gitshelf.Event], error) {
	return reply(a.service.Demands.ReportSandbox(ctx, call, in.project(), in.Body))
}
