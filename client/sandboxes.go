package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
)

// ReportSandbox adds a turn in a sandbox's life to its project's events. A
// repeat under one idempotency key, which may be empty, adds nothing.
func (c *Client) ReportSandbox(ctx context.Context, project string, report gitshelf.SandboxReport, idempotencyKey string) (gitshelf.Event, error) {
	return call[gitshelf.Event](ctx, c, post(projectRoute(project).at("sandbox-events"), idempotencyKey).with(report))
}
