package client

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
)

// Search returns one page of a shelf's documents, best first, as of the last push.
func (c *Client) Search(ctx context.Context, project string, q gitshelf.SearchQuery) (gitshelf.SearchResult, error) {
	return call[gitshelf.SearchResult](ctx, c, to(routes.Search, project).where(query{
		"query": q.Text, "path": q.Path, "offset": number(q.Offset), "limit": number(q.Limit),
	}))
}

// Brief assembles a demand's starting package: the rules, its own folder, and
// the best matches that fit. The demand need not be open yet.
func (c *Client) Brief(ctx context.Context, project, demand string, request gitshelf.BriefRequest) (gitshelf.Brief, error) {
	return call[gitshelf.Brief](ctx, c, to(routes.GetBrief, project, demand).where(query{
		"query": request.Query, "budget": number(request.Budget),
	}))
}
