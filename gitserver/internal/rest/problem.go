package rest

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
)

// WriteProblem answers with what the caller may see of err.
func WriteProblem(w http.ResponseWriter, r *http.Request, err error) {
	writeProblem(w, prepareProblem(r.Context(), w.Header(), err))
}

func writeProblem(w http.ResponseWriter, problem wire.Problem) {
	w.WriteHeader(problem.Status)
	_ = huma.DefaultJSONFormat.Marshal(w, problem) // the client has gone
}

// prepareProblem notes err for the access log and sets the answer's headers.
func prepareProblem(ctx context.Context, header http.Header, err error) wire.Problem {
	admission.RecordOf(ctx).Err = err
	public, _ := refusal.Public(err)
	admission.SetErrorHeaders(header, public)
	header.Set("Content-Type", problemType)
	return newProblem(public)
}

func newProblem(public *gitshelf.Error) wire.Problem {
	status := routes.StatusOf(public.Code)
	return wire.Problem{
		Type:   "about:blank",
		Title:  http.StatusText(status),
		Status: status,
		Detail: public.Message,
		Code:   public.Code,
		Fix:    public.Fix,
		Paths:  public.Paths,
	}
}

// failure carries a handler's error through huma to asProblem.
type failure struct{ error }

// GetStatus makes it a huma.StatusError. asProblem sets the real status.
func (failure) GetStatus() int { return http.StatusInternalServerError }

// asProblem turns every error that huma is about to send into a problem. As a
// transformer it leaves huma.NewError alone, which an embedding program shares.
func asProblem(ctx huma.Context, _ string, body any) (any, error) {
	var err error
	switch body := body.(type) {
	case failure:
		err = body.error
	case huma.StatusError:
		err = malformed(ctx.Operation(), body)
	default:
		return body, nil
	}
	_, w := humachi.Unwrap(ctx)
	problem := prepareProblem(ctx.Context(), w.Header(), err)
	if exchange, ok := ctx.(*exchange); ok {
		exchange.problemStatus = problem.Status
	}
	return problem, nil
}

func unknownRoute(w http.ResponseWriter, r *http.Request) {
	WriteProblem(w, r, refusal.New(gitshelf.ErrNotFound, "the API has no such route").
		Fix("see the routes in GET %[1]s/openapi.json; a project's are under %[1]s/projects/ORG/NAME, with no slash at the end", wire.Prefix))
}

func (a *API) wrongMethod(w http.ResponseWriter, r *http.Request) {
	var methods []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if a.router.Match(chi.NewRouteContext(), method, cmp.Or(r.URL.RawPath, r.URL.Path)) {
			methods = append(methods, method)
		}
	}
	if len(methods) == 0 {
		unknownRoute(w, r)
		return
	}
	err := refusal.Invalid("the route does not take %.16s", r.Method).
		Fix("use %s", strings.Join(methods, " or "))
	problem := prepareProblem(r.Context(), w.Header(), err)
	problem.Status, problem.Title = http.StatusMethodNotAllowed, http.StatusText(http.StatusMethodNotAllowed)
	w.Header().Set("Allow", strings.Join(methods, ", "))
	writeProblem(w, problem)
}
