package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// ListDemands returns a project's demands, by id.
func (c *Client) ListDemands(ctx context.Context, project string) ([]gitshelf.Demand, error) {
	return list(ctx, c, to(routes.ListDemands, project),
		func(page wire.DemandList) ([]gitshelf.Demand, string) { return page.Demands, page.Next })
}

// Demand returns one demand with its latest pushes and lessons.
func (c *Client) Demand(ctx context.Context, project, id string) (gitshelf.DemandView, error) {
	return call[gitshelf.DemandView](ctx, c, to(routes.GetDemand, project, id))
}

// CloseDemand ends a demand for good and revokes its tokens.
func (c *Client) CloseDemand(ctx context.Context, project, id string) (gitshelf.Demand, error) {
	return call[gitshelf.Demand](ctx, c, to(routes.CloseDemand, project, id))
}

// RevertDemand undoes all that a demand landed on a shelf, in one new commit.
// Files that others changed since are named, and stay as they are.
func (c *Client) RevertDemand(ctx context.Context, project, id string, request gitshelf.RevertRequest) (gitshelf.Revert, error) {
	return call[gitshelf.Revert](ctx, c, to(routes.RevertDemand, project, id).keyed(request.IdempotencyKey).with(request))
}
