package client

import (
	"context"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Backup streams a backup of the whole server, for an admin. It is whole only
// if reading it ends in [io.EOF]. The caller closes it.
func (c *Client) Backup(ctx context.Context, options gitshelf.BackupOptions) (io.ReadCloser, error) {
	r := to(routes.Backup).where(query{"skipMissing": boolean(options.SkipMissing)})
	// A proxy that compresses drops Content-Length, which shows a cut.
	r.header.Set("Accept-Encoding", "identity")
	return retry(ctx, func() (io.ReadCloser, error) {
		response, err := c.send(ctx, r)
		if err != nil {
			return nil, err
		}
		if mediaType(response) != wire.BackupType {
			defer closeBody(response)
			return nil, c.foreignAnswer(response)
		}
		return response.Body, nil
	})
}
