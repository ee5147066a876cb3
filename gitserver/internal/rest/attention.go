package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/core"
	"github.com/gitshelf/gitshelf/internal/wire"
)

func (a *API) attentionRoutes() {
	route(a, huma.Operation{
		Method: http.MethodGet, Path: projectPath + "/attention", OperationID: "list-attention",
		Summary: "List what a person may have to look at",
	}, a.listAttention)
}

type listAttentionInput struct {
	ProjectParams
	State string `query:"state" enum:"pending,open,resolved" doc:"Only items in this state"`
	PageParams
}

func (a *API) listAttention(ctx context.Context, call core.Call, in *listAttentionInput) (*answer[wire.AttentionList], error) {
	items, next, err := a.service.Attention(ctx, call, in.project(), gitshelf.AttentionState(in.State), in.page())
	return reply(wire.AttentionList{Items: list(items), Next: next}, err)
}
