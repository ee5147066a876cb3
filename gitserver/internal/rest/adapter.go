package rest

import (
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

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
