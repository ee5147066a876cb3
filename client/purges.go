package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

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
