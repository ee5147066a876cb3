package access

import (
	"mime"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// documentChecker returns a check that a JSON answer of the API is as the OpenAPI document says.
func (w world) documentChecker() func(route string, got answer) {
	compiler := jsonschema.NewCompiler()
	document := expect.Must(jsonschema.UnmarshalJSON(strings.NewReader(w.do("", "GET", wire.Prefix+"/openapi.json", "").body)))
	expect.NoError(w.t, compiler.AddResource("openapi.json", document))
	escape := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace
	return func(route string, got answer) {
		route, _, _ = strings.Cut(route, "?")
		method, path, inAPI := strings.Cut(route, api)
		media, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
		status := strconv.Itoa(got.status)
		if media == "application/problem+json" {
			status = "default"
		}
		if !inAPI || media != "application/json" && status != "default" {
			return
		}
		schema, err := compiler.Compile(strings.Join([]string{
			"openapi.json#/paths", escape(path), strings.ToLower(method), "responses", status, "content", escape(media), "schema",
		}, "/"))
		if err == nil {
			err = schema.Validate(expect.Must(jsonschema.UnmarshalJSON(strings.NewReader(got.body))))
		}
		if err != nil {
			w.t.Errorf("%s answered %d, and not as documented: %v", route, got.status, err)
		}
	}
}
