package client

import (
	"context"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/wire"
)

// Usage returns what a project stores, and the limit in force.
func (c *Client) Usage(ctx context.Context, project string) (gitshelf.Usage, error) {
	return call[gitshelf.Usage](ctx, c, get(projectRoute(project).at("usage"), nil))
}

// SetQuota sets a project's own limit. Only an admin of the server may.
func (c *Client) SetQuota(ctx context.Context, project string, quota gitshelf.Quota) (gitshelf.Project, error) {
	put := request{method: http.MethodPut, route: projectRoute(project).at("quota"), header: http.Header{}}
	return call[gitshelf.Project](ctx, c, put.with(wire.QuotaRequest{Quota: quota}))
}
