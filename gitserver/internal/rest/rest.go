// Package rest serves the JSON API. Its handlers only translate: package service
// authorizes, validates and does the work. huma parses the requests and derives
// the OpenAPI document from the same declarations.
package rest

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/sandboxes"
)

// maxBodyBytes caps every body but a commit's.
const maxBodyBytes = 1 << 20

// Config is what the API needs.
type Config struct {
	Service   *service.Service
	Sandboxes *sandboxes.Desk
	Admission *admission.Controller
	// CommitBodyBytes caps a commit's body, and the sum of the large ones that
	// are in memory at once.
	CommitBodyBytes int64
	// SpoolDir holds large commit bodies while they arrive.
	SpoolDir string
	// Heartbeat is the time between comments on a live stream.
	Heartbeat time.Duration
	// Draining ends when live streams must.
	Draining context.Context
}

// API is the handler for every path under /api/.
type API struct {
	config  Config
	service *service.Service
	bodies  *admission.Bodies
	router  *chi.Mux
	huma    huma.API
	origins http.CrossOriginProtection
}

// New declares the routes.
func New(config Config) *API {
	a := &API{
		config:  config,
		service: config.Service,
		bodies:  admission.NewBodies(config.CommitBodyBytes, config.SpoolDir, commitTooLarge(config.CommitBodyBytes)),
		router:  chi.NewRouter(),
	}
	a.router.Use(middleware.GetHead)
	a.router.NotFound(unknownRoute)
	a.router.MethodNotAllowed(a.wrongMethod)
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshal}
	a.huma = huma.NewAPI(huma.Config{
		OpenAPI:      newDocument(),
		Formats:      map[string]huma.Format{jsonType: format, "json": format}, // "json" is the suffix of problemType
		Transformers: []huma.Transformer{asProblem},
	}, adapter{Adapter: humachi.NewAdapter(a.router)})

	a.identityRoutes()
	a.projectRoutes()
	a.tokenRoutes()
	a.demandRoutes()
	a.eventRoutes()
	a.attentionRoutes()
	a.contentRoutes()
	a.commitRoutes()
	a.peopleRoutes()
	a.personalTokenRoutes()
	a.serviceTokenRoutes()
	a.keyRoutes()
	a.memberRoutes()
	a.mirrorRoutes()
	a.credentialRoutes()
	a.webhookRoutes()
	a.reportRoutes()
	a.sandboxRoutes()
	a.saveRoutes()
	a.backupRoutes()
	a.quotaRoutes()
	a.upkeepRoutes()
	a.purgeRoutes()
	a.searchRoutes()
	a.orgShelfRoutes()
	a.namespaceRoutes()
	a.mcpRoutes()
	a.sessionRoutes()
	a.documentRoutes()
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// Otherwise chi would carry on the routing of a chi router that embeds us.
	ctx := context.WithValue(r.Context(), chi.RouteCtxKey, nil)
	a.router.ServeHTTP(w, r.WithContext(ctx))
}

type callKey struct{}

// handler answers a request whose caller is authenticated.
type handler[In, Out any] func(context.Context, access.Call, *In) (*Out, error)

// handle serves a route that needs a token.
func handle[In, Out any](a *API, route routes.Route, answer handler[In, Out]) {
	handleWith(a, route, huma.Operation{}, answer)
}

// handleScoped serves both routes with one handler, whose input embeds ScopeParams.
func handleScoped[In, Out any](a *API, both routes.Scoped, answer handler[In, Out]) {
	handle(a, both.Org, answer)
	name := &huma.Param{Name: "name", In: "path", Required: true, Example: "app", Schema: &huma.Schema{Type: huma.TypeString}}
	handleWith(a, both.Project, huma.Operation{Parameters: []*huma.Param{name}}, answer)
}

// handleWith is handle with the parameters or responses that huma cannot derive from the handler's types.
func handleWith[In, Out any](a *API, route routes.Route, op huma.Operation, answer handler[In, Out]) {
	op = a.operation(route, op)
	if op.Middlewares == nil {
		op.Middlewares = huma.Middlewares{a.admitting(func(r *http.Request) (auth.Caller, error) { return a.config.Admission.Admit(r, false) })}
	}
	op.MaxBodyBytes = maxBodyBytes
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := answer(ctx, ctx.Value(callKey{}).(access.Call), in)
		if err != nil {
			return nil, failure{err}
		}
		return out, nil
	})
}

// admitting authenticates, before any of the body is read.
func (a *API) admitting(admit func(*http.Request) (auth.Caller, error)) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humachi.Unwrap(ctx)
		caller, err := admit(r)
		if err == nil {
			err = a.checkOrigin(r)
		}
		if err != nil {
			WriteProblem(w, r, err)
			return
		}
		call := access.Call{Caller: caller}
		if r.Method == http.MethodPost {
			call.IdempotencyKey = r.Header.Get(wire.IdempotencyKeyHeader)
		}
		next(&exchange{humaContext: huma.WithValue(ctx, callKey{}, call)})
	}
}

// checkOrigin stops another site's form from writing with a Basic password
// that the browser remembers. A browser never adds a Bearer token by itself.
func (a *API) checkOrigin(r *http.Request) error {
	if _, _, basic := r.BasicAuth(); !basic || a.origins.Check(r) == nil {
		return nil
	}
	return refusal.New(gitshelf.ErrForbidden, "a page of another site cannot write with a Basic password").
		Fix("send the token as 'Authorization: Bearer TOKEN'")
}

// pathParam is the one parameter that spans slashes. OpenAPI has no way to say
// so, and chi spells it "*".
const pathParam = "path"

// adapter puts huma's operations under the API's prefix.
type adapter struct{ huma.Adapter }

func (a adapter) Handle(op *huma.Operation, handler func(huma.Context)) {
	name := wire.Prefix + op.Path
	routed := *op
	routed.Path = strings.Replace(name, "{"+pathParam+"}", "*", 1)
	a.Adapter.Handle(&routed, func(ctx huma.Context) {
		admission.RecordOf(ctx.Context()).Route = name
		handler(ctx)
	})
}

// humaContext is embedded under another name, as it has a method Context.
type humaContext = huma.Context

// exchange is an admitted request as huma sees it.
type exchange struct {
	humaContext
	// problemStatus, once set, replaces the status that huma chose.
	problemStatus int
}

func (e *exchange) Unwrap() huma.Context { return e.humaContext }

func (e *exchange) Param(name string) string {
	if name == pathParam {
		name = "*"
	}
	return e.humaContext.Param(name)
}

// Header calls every body JSON, since `curl -d` calls it a form.
func (e *exchange) Header(name string) string {
	if http.CanonicalHeaderKey(name) == "Content-Type" {
		return jsonType
	}
	return e.humaContext.Header(name)
}

// SetReadDeadline does nothing: admission.Guard owns the deadlines.
func (e *exchange) SetReadDeadline(time.Time) error { return nil }

func (e *exchange) SetStatus(status int) {
	if e.problemStatus != 0 {
		status = e.problemStatus
	}
	e.humaContext.SetStatus(status)
}
