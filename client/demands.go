package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// ListDemands returns a project's demands, by id.
func (c *Client) ListDemands(ctx context.Context, project string) ([]gitshelf.Demand, error) {
	return list(ctx, c, projectRoute(project).at("demands"), nil,
		func(page wire.DemandList) ([]gitshelf.Demand, string) { return page.Demands, page.Next })
}

// Demand returns one demand with its latest pushes and lessons.
func (c *Client) Demand(ctx context.Context, project, id string) (gitshelf.DemandView, error) {
	return call[gitshelf.DemandView](ctx, c, get(projectRoute(project).at("demands").at(id), nil))
}

// CloseDemand ends a demand for good and revokes its tokens.
func (c *Client) CloseDemand(ctx context.Context, project, id string) (gitshelf.Demand, error) {
	return call[gitshelf.Demand](ctx, c, post(projectRoute(project).at("demands").at(id).at("close"), ""))
}

// RevertDemand undoes all that a demand landed on a shelf, in one new commit.
// Files that others changed since are named, and stay as they are.
func (c *Client) RevertDemand(ctx context.Context, project, id string, request gitshelf.RevertRequest) (gitshelf.Revert, error) {
	return call[gitshelf.Revert](ctx, c, post(projectRoute(project).at("demands").at(id).at("revert"), request.IdempotencyKey).with(request))
}
