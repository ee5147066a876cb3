package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	// maxFaults is how many of a request's faults one problem lists.
	maxFaults = 5
	// maxTokens bounds what huma builds from a body, which is a hundred times
	// its size when each value is tiny and wrong.
	maxTokens = 10_000
)

// malformed words huma's complaint about a request. It says where the faults
// are and never what stood there, which could be a secret.
func malformed(op *huma.Operation, complaint huma.StatusError) error {
	switch status := complaint.GetStatus(); {
	case status == http.StatusRequestEntityTooLarge:
		return refusal.New(gitshelf.ErrTooLarge, "the request body is over %s", humanize.IBytes(maxBodyBytes)).
			Fix("send a smaller body; only a commit may be larger")
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return admission.ErrBodyCutShort
	}
	faults := []string{"it does not match the route's schema"}
	if model, ok := complaint.(*huma.ErrorModel); ok {
		faults = listFaults(model)
	}
	return invalid(op, strings.Join(faults, "; "))
}

func commitTooLarge(limit int64) error {
	return refusal.New(gitshelf.ErrTooLarge, "the commit's body is over %s", humanize.IBytes(uint64(limit))).
		Fix("split it into several commits, or push with git; an operator can raise --max-commit-body")
}

func listFaults(model *huma.ErrorModel) []string {
	if len(model.Errors) == 0 {
		return []string{model.Detail}
	}
	var faults []string
	for _, detail := range model.Errors[:min(len(model.Errors), maxFaults)] {
		faults = append(faults, fmt.Sprintf("%.60s: %s", detail.Location, detail.Message))
	}
	return faults
}

// invalid refuses a request to op, and shows one that would do.
func invalid(op *huma.Operation, fault string) error {
	draft := refusal.Invalid("the request is malformed: %s", fault)
	if example, ok := op.Metadata[exampleKey].(string); ok {
		return draft.Fix("send a JSON body such as %s", example)
	}
	return draft.Fix("give that parameter as operation %s in GET %s/openapi.json describes it", op.OperationID, wire.Prefix)
}

// exampleKey holds Route.Example in an operation's metadata.
const exampleKey = "example"

// unmarshal is json.Unmarshal with errors that quote no value. It refuses bytes
// that are not UTF-8, which json.Unmarshal would silently replace.
func unmarshal(data []byte, into any) error {
	if !utf8.Valid(data) {
		return errors.New(jsonFault(encoding.ErrInvalidUTF8))
	}
	if hasTooManyTokens(data) {
		return fmt.Errorf("has more than %d JSON tokens", maxTokens)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return errors.New(jsonFault(err))
	}
	return nil
}

func hasTooManyTokens(data []byte) bool {
	if len(data) <= maxTokens {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for range maxTokens + 1 {
		if _, err := decoder.Token(); err != nil {
			return false
		}
	}
	return true
}

// jsonFault describes a decoding error without quoting a value.
func jsonFault(err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("not valid JSON near byte %d", syntax.Offset)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return strings.TrimSpace(mismatch.Field + " has the wrong type")
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Sprintf("unexpected property %.60s", name)
	}
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return "not valid UTF-8"
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return "the JSON is missing or ends early"
	}
	return "not valid JSON"
}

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
