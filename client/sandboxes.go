package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
)

// ReportSandbox adds a step in a sandbox's life to its project's events. A
// repeat under one idempotency key, which may be empty, adds nothing.
func (c *Client) ReportSandbox(ctx context.Context, project string, report gitshelf.SandboxReport, idempotencyKey string) (gitshelf.Event, error) {
	return call[gitshelf.Event](ctx, c, to(routes.ReportSandbox, project).keyed(idempotencyKey).with(report))
}
