package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

type searchAllInput struct {
	Query  string `query:"query" example:"retry backoff" doc:"As in the search of one shelf"`
	Org    string `query:"org" doc:"Only this organisation's shelves"`
	Path   string `query:"path" doc:"Only this file or folder of each"`
	Offset int    `query:"offset" minimum:"0" doc:"The number of better shelves to pass over"`
	LimitParam
}

func (a *API) searchAll(ctx context.Context, call access.Call, in *searchAllInput) (*answer[gitshelf.SearchAllResult], error) {
	return reply(a.service.Searches.All(ctx, call, gitshelf.SearchAllQuery{
		Text: in.Query, Org: in.Org, Path: in.Path, Offset: in.Offset, Limit: in.Limit,
	}))
}
