package rest

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/mcp"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// mcpMessage only describes the body, which the SDK reads.
type mcpMessage struct {
	JSONRPC string         `json:"jsonrpc" enum:"2.0"`
	ID      any            `json:"id,omitempty" doc:"Absent from a notification"`
	Method  string         `json:"method" example:"tools/list"`
	Params  map[string]any `json:"params,omitempty"`
}

type mcpInput struct {
	ProjectParams
	UnreadBody
}

// mcpRoutes puts MCP behind the same admission as every other route.
func (a *API) mcpRoutes() {
	tools := mcp.New(a.service)
	handleWith(a, routes.MCP, huma.Operation{Responses: map[string]*huma.Response{
		"200": {Description: "The JSON-RPC response", Content: map[string]*huma.MediaType{jsonType: {Schema: anyObject()}}},
		"202": {Description: "A notification was taken"},
	}}, func(ctx context.Context, call access.Call, in *mcpInput) (*huma.StreamResponse, error) {
		if err := a.service.Access.Authorize(ctx, call, in.project(), auth.ReadProject); err != nil {
			return nil, err
		}
		message, err := readMessage(in.request.Body)
		if err != nil {
			return nil, err
		}
		return stream(func(w http.ResponseWriter, r *http.Request) error {
			tools.Serve(w, r, call, in.project(), message)
			return nil
		}), nil
	})
	describeUnreadBody[mcpMessage](a, routes.MCP)
}

func readMessage(body io.Reader) ([]byte, error) {
	message, err := io.ReadAll(io.LimitReader(body, maxBodyBytes+1))
	switch {
	case err != nil:
		return nil, admission.ErrBodyCutShort
	case len(message) > maxBodyBytes:
		return nil, refusal.New(gitshelf.ErrTooLarge, "the message is over 1 MiB").Fix("commit so large a file in a clone, and push it")
	}
	return message, mcp.CheckMessage(message)
}
