package client

import (
	"context"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// ListSaves returns the work that a project's sandboxes have saved, oldest first.
func (c *Client) ListSaves(ctx context.Context, project string, filter gitshelf.SaveFilter) ([]gitshelf.Save, error) {
	found, err := call[wire.SaveList](ctx, c, to(routes.ListSaves, project).where(query{"demand": filter.Demand, "sandboxUid": filter.SandboxUID}))
	return found.Saves, err
}

// ReadSave streams a save's content. The caller closes it.
func (c *Client) ReadSave(ctx context.Context, project, id string) (io.ReadCloser, error) {
	return c.download(ctx, to(routes.ReadSave, project, id), wire.SaveType)
}

// DeleteSave gives a save up.
func (c *Client) DeleteSave(ctx context.Context, project, id string) error {
	return c.remove(ctx, to(routes.DeleteSave, project, id))
}
