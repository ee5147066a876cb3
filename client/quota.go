package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Usage returns what a project stores, and the limit in force.
func (c *Client) Usage(ctx context.Context, project string) (gitshelf.Usage, error) {
	return call[gitshelf.Usage](ctx, c, to(routes.GetUsage, project))
}

// SetQuota sets a project's own limit. Only an admin of the server may.
func (c *Client) SetQuota(ctx context.Context, project string, quota gitshelf.Quota) (gitshelf.Project, error) {
	return call[gitshelf.Project](ctx, c, to(routes.SetQuota, project).with(wire.QuotaRequest{Quota: quota}))
}
