package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// CreateProject creates a project, or returns the one of that name and kind.
func (c *Client) CreateProject(ctx context.Context, request gitshelf.ProjectRequest) (gitshelf.Project, error) {
	return call[gitshelf.Project](ctx, c, to(routes.CreateProject).with(request))
}

// Project returns one live project.
func (c *Client) Project(ctx context.Context, project string) (gitshelf.Project, error) {
	return call[gitshelf.Project](ctx, c, to(routes.GetProject, project))
}

// ListProjects returns the live projects that the token may see, by name.
func (c *Client) ListProjects(ctx context.Context) ([]gitshelf.Project, error) {
	return c.listProjects(ctx, nil)
}

// ListDeletedProjects returns the projects that can still be restored.
func (c *Client) ListDeletedProjects(ctx context.Context) ([]gitshelf.Project, error) {
	return c.listProjects(ctx, query{"deleted": "true"})
}

func (c *Client) listProjects(ctx context.Context, filter query) ([]gitshelf.Project, error) {
	return list(ctx, c, to(routes.ListProjects).where(filter),
		func(page wire.ProjectList) ([]gitshelf.Project, string) { return page.Projects, page.Next })
}

// UpdateProject changes the settings that are not empty.
func (c *Client) UpdateProject(ctx context.Context, project string, settings gitshelf.ProjectSettings) (gitshelf.Project, error) {
	return call[gitshelf.Project](ctx, c, to(routes.UpdateProject, project).with(settings))
}

// DeleteProject hides the project and stops its tokens. It can be undone for
// [gitshelf.UndeleteWindow].
func (c *Client) DeleteProject(ctx context.Context, project string) error {
	return c.remove(ctx, to(routes.DeleteProject, project))
}

// UndeleteProject restores a deleted project, under the name as unless that is "".
func (c *Client) UndeleteProject(ctx context.Context, project, as string) (gitshelf.Project, error) {
	return call[gitshelf.Project](ctx, c, to(routes.UndeleteProject, project).with(wire.UndeleteRequest{As: as}))
}

// Usage returns what a project stores, and the limit in force.
func (c *Client) Usage(ctx context.Context, project string) (gitshelf.Usage, error) {
	return call[gitshelf.Usage](ctx, c, to(routes.GetUsage, project))
}

// SetQuota sets a project's own limit. Only an admin of the server may.
func (c *Client) SetQuota(ctx context.Context, project string, quota gitshelf.Quota) (gitshelf.Project, error) {
	return call[gitshelf.Project](ctx, c, to(routes.SetQuota, project).with(wire.QuotaRequest{Quota: quota}))
}

// Purge erases files or blobs from a project's whole history, which cannot be
// undone. Unless it is a dry run, the request's Confirm must be the project's name.
func (c *Client) Purge(ctx context.Context, project string, request gitshelf.PurgeRequest) (gitshelf.PurgeReport, error) {
	return call[gitshelf.PurgeReport](ctx, c, to(routes.PurgeProject, project).keyed(request.IdempotencyKey).with(request))
}

// ListPurges returns a project's purges, oldest first.
func (c *Client) ListPurges(ctx context.Context, project string) ([]gitshelf.PurgeReport, error) {
	answer, err := call[wire.PurgeList](ctx, c, to(routes.ListPurges, project))
	return answer.Purges, err
}
