package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) sessionRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPost, Path: "/cockpit-links", OperationID: "create-cockpit-link",
		Summary:       "Get a link that signs a browser in to the cockpit",
		Description:   "It works once, within 10 minutes, and is for a person or the admin token.",
		DefaultStatus: http.StatusCreated,
	}, a.createCockpitLink)
}

func (a *API) createCockpitLink(ctx context.Context, call access.Call, _ *nothing) (*answer[gitshelf.CockpitLink], error) {
	return reply(a.service.People.CockpitLink(ctx, call))
}
