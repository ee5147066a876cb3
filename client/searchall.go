package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
)

// SearchAll returns one page of the shelves that the token may read and that
// have a match, each with its best hits.
func (c *Client) SearchAll(ctx context.Context, q gitshelf.SearchAllQuery) (gitshelf.SearchAllResult, error) {
	return call[gitshelf.SearchAllResult](ctx, c, to(routes.SearchAll).where(query{
		"query": q.Text, "org": q.Org, "path": q.Path, "offset": number(q.Offset), "limit": number(q.Limit),
	}))
}
