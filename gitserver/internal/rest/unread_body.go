package rest

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/gitshelf/gitshelf/internal/base/routes"
)

// UnreadBody is in the input of a route that reads its body by itself.
type UnreadBody struct{ request *http.Request }

// Resolve implements huma.Resolver.
func (b *UnreadBody) Resolve(ctx huma.Context) []error {
	b.request, _ = humachi.Unwrap(ctx)
	return nil
}

// describeUnreadBody must follow the route, or huma would read the body, whole and twice.
func describeUnreadBody[Body any](a *API, route routes.Route) {
	a.huma.OpenAPI().Paths[route.Path].Post.RequestBody = &huma.RequestBody{
		Required: true,
		Content:  map[string]*huma.MediaType{jsonType: {Schema: schemaOf[Body](a)}},
	}
}
