package rest

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const bearerScheme = "bearer"

func newDocument() *huma.OpenAPI {
	schemas := huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[huma.ErrorModel](), reflect.TypeFor[wire.Problem]())
	return &huma.OpenAPI{
		Info: &huma.Info{
			Title:       "gitshelf",
			Version:     "1",
			Description: "Projects, people, tokens, events and files of a gitshelf server.",
		},
		Servers:  []*huma.Server{{URL: wire.Prefix}},
		Security: []map[string][]string{{bearerScheme: {}}},
		Components: &huma.Components{
			Schemas: schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{
				bearerScheme: {Type: "http", Scheme: "bearer", Description: "The admin token, a personal, service or demand token, or a JWT of the identity provider"},
			},
		},
	}
}

func schemaOf[T any](a *API) *huma.Schema {
	return a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// needsExtension holds Route.Needs in the OpenAPI document.
const needsExtension = "x-needs"

// operation completes op from the route, and with what all operations have in common.
func (a *API) operation(route routes.Route, op huma.Operation) huma.Operation {
	op.OperationID, op.Method, op.Path, op.DefaultStatus = route.ID, route.Method, route.Path, route.Status
	op.Summary, op.Description = route.Summary, route.Details
	op.Extensions = map[string]any{needsExtension: route.Needs}
	if route.Example != "" {
		op.Metadata = map[string]any{exampleKey: route.Example}
	}
	if route.Needs == routes.NoToken {
		op.Security = []map[string][]string{{}}
	}
	if op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	op.Responses["default"] = &huma.Response{
		Description: "A refusal, with its fix",
		Content:     map[string]*huma.MediaType{problemType: {Schema: schemaOf[wire.Problem](a)}},
	}
	described := slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool { return p.Name == wire.IdempotencyKeyHeader })
	if op.Method == http.MethodPost && !described {
		op.Parameters = append(op.Parameters, idempotencyKey("A repeat of the request under the same key returns the first result"))
	}
	return op
}

func idempotencyKey(description string) *huma.Param {
	return &huma.Param{Name: wire.IdempotencyKeyHeader, In: "header", Description: description, Schema: &huma.Schema{Type: huma.TypeString}}
}

// documentRoutes serves the document. It comes after every other route.
func (a *API) documentRoutes() {
	a.describeWebhook()
	document := sync.OnceValue(func() *huma.OpenAPI { return withExactSchemas(*a.huma.OpenAPI()) })
	a.serveDocument("json", jsonType, func() ([]byte, error) { return json.Marshal(document()) })
	a.serveDocument("yaml", "application/yaml", func() ([]byte, error) { return document().YAML() })
}

// describeWebhook adds the request that the server sends to a receiver.
func (a *API) describeWebhook() {
	header := func(name, description string) *huma.Param {
		return &huma.Param{Name: name, In: "header", Required: true, Description: description, Schema: &huma.Schema{Type: huma.TypeString}}
	}
	a.huma.OpenAPI().Webhooks = map[string]*huma.PathItem{"event": {Post: &huma.Operation{
		OperationID: "receive-event",
		Summary:     "Take one event of a project",
		Description: "A project's events come in order, each at least once, and signed as Standard Webhooks describes.",
		Security:    []map[string][]string{{}},
		Parameters: []*huma.Param{
			header(standardwebhooks.HeaderWebhookID, "The envelope's id"),
			header(standardwebhooks.HeaderWebhookTimestamp, "When this attempt was made, in Unix seconds"),
			header(standardwebhooks.HeaderWebhookSignature, "One signature, or two with a space between them after a rotation"),
		},
		RequestBody: &huma.RequestBody{
			Required: true,
			Content:  map[string]*huma.MediaType{wire.WebhookType: {Schema: schemaOf[wire.WebhookEnvelope](a)}},
		},
		Responses: map[string]*huma.Response{"2XX": {Description: "Delivered. After any other answer it is sent again"}},
	}}}
}

// streamExtension describes the server-sent events that a response gives when Accept asks for them.
// As a second content type they would make a generated client ask for both, and its answer's type a union.
const streamExtension = "x-event-stream"

// alsoStreams returns the extensions of such a response. Each event's data is an Item.
func alsoStreams[Item any](a *API) map[string]any {
	return map[string]any{streamExtension: schemaOf[Item](a)}
}

// anyObject says so in full, or generators take it for an object without members.
func anyObject() *huma.Schema { return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true} }

type documentOutput struct {
	ContentType string `header:"Content-Type" hidden:"true"`
	Body        []byte
}

func (a *API) serveDocument(format, contentType string, render func() ([]byte, error)) {
	op := a.operation(routes.OpenAPI(format), huma.Operation{
		Responses: map[string]*huma.Response{"200": {
			Content: map[string]*huma.MediaType{contentType: {Schema: anyObject()}},
		}},
	})
	render = sync.OnceValues(render)
	huma.Register(a.huma, op, func(context.Context, *nothing) (*documentOutput, error) {
		text, err := render()
		if err != nil {
			return nil, failure{err}
		}
		return &documentOutput{ContentType: contentType, Body: text}, nil
	})
}
