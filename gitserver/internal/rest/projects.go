package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) projectRoutes() {
	handleWith(a, routes.CreateProject, huma.Operation{
		Responses: map[string]*huma.Response{"200": {
			Description: "A project of that name and kind was already there",
			Content:     map[string]*huma.MediaType{jsonType: {Schema: schemaOf[gitshelf.Project](a)}},
		}},
	}, a.createProject)
	handle(a, routes.ListProjects, a.listProjects)
	handle(a, routes.GetProject, a.getProject)
	handle(a, routes.UpdateProject, a.updateProject)
	handle(a, routes.DeleteProject, a.deleteProject)
	handle(a, routes.UndeleteProject, a.undeleteProject)
}

type createProjectInput struct{ Body gitshelf.ProjectRequest }

type createProjectOutput struct {
	Status int
	Body   gitshelf.Project
}

func (a *API) createProject(ctx context.Context, call access.Call, in *createProjectInput) (*createProjectOutput, error) {
	project, created, err := a.service.Projects.Create(ctx, call, in.Body)
	status := http.StatusOK
	if created {
		status = http.StatusCreated
	}
	return &createProjectOutput{Status: status, Body: project}, err
}

type listProjectsInput struct {
	Deleted bool `query:"deleted" doc:"List the projects that can be restored instead"`
	PageParams
}

func (a *API) listProjects(ctx context.Context, call access.Call, in *listProjectsInput) (*answer[wire.ProjectList], error) {
	projects, next, err := a.service.Projects.List(ctx, call, in.Deleted, in.page())
	return reply(wire.ProjectList{Projects: list(projects), Next: next}, err)
}

func (a *API) getProject(ctx context.Context, call access.Call, in *ProjectParams) (*answer[gitshelf.Project], error) {
	return reply(a.service.Projects.Get(ctx, call, in.project()))
}

type updateProjectInput struct {
	ProjectParams
	Body gitshelf.ProjectSettings
}

func (a *API) updateProject(ctx context.Context, call access.Call, in *updateProjectInput) (*answer[gitshelf.Project], error) {
	return reply(a.service.Projects.Update(ctx, call, in.project(), in.Body))
}

func (a *API) deleteProject(ctx context.Context, call access.Call, in *ProjectParams) (*nothing, error) {
	return nil, a.service.Projects.Delete(ctx, call, in.project())
}

type undeleteProjectInput struct {
	ProjectParams
	Body *wire.UndeleteRequest
}

func (a *API) undeleteProject(ctx context.Context, call access.Call, in *undeleteProjectInput) (*answer[gitshelf.Project], error) {
	return reply(a.service.Projects.Undelete(ctx, call, in.project(), orZero(in.Body).As))
}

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
