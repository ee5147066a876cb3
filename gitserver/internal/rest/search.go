package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) searchRoutes() {
	handle(a, routes.Search, a.search)
	handle(a, routes.GetBrief, a.brief)
}

type searchInput struct {
	ProjectParams
	Query  string `query:"query" example:"retry backoff" doc:"Words, phrases in quotes, and beginnings such as migrat*"`
	Path   string `query:"path" doc:"Only this file or folder"`
	Offset int    `query:"offset" minimum:"0" doc:"The number of better hits to pass over"`
	LimitParam
}

func (a *API) search(ctx context.Context, call access.Call, in *searchInput) (*answer[gitshelf.SearchResult], error) {
	return reply(a.service.Reads.Search(ctx, call, in.project(), gitshelf.SearchQuery{Text: in.Query, Path: in.Path, Offset: in.Offset, Limit: in.Limit}))
}

type briefInput struct {
	ProjectParams
	ID     string `path:"id" example:"fix-login"`
	Query  string `query:"query" doc:"What the work is about; the demand's id and titles when absent"`
	Budget int    `query:"budget" doc:"The most bytes of text; 65536 when absent"`
}

func (a *API) brief(ctx context.Context, call access.Call, in *briefInput) (*answer[gitshelf.Brief], error) {
	return reply(a.service.Reads.Brief(ctx, call, in.project(), in.ID, gitshelf.BriefRequest{Query: in.Query, Budget: in.Budget}))
}
