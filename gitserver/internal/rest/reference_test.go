package rest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

//go:generate env GITSHELF_UPDATE_DOCS=1 go test -count=1 -run TestReference .

// referenceHead has ' for each backquote.
const referenceHead = `# Routes

This page is generated from the server. [The REST API](api.md) has the conventions, and
'/api/v1/openapi.json' describes every field of the types that are named here.

Paths follow '/api/v1'. 'P' is '/projects/{org}/{name}', 'O' is '/orgs/{org}', and 'U' is
'/people/{person}', where a person is an account id, a verified email address or 'me'.

The last column is the least that a caller needs. 'read', 'write' and 'admin' are access
to that project, 'service' is a service token of its organisation, and 'self' is that
person or a server admin. [People](people.md#who-may-do-what) says who has which.

| Route | Does | Query and body | Answer | Needs |
|---|---|---|---|---|
`

func TestReference(t *testing.T) {
	document := New(Config{}).huma.OpenAPI()
	short := strings.NewReplacer("/projects/{org}/{name}", "P", "/orgs/{org}", "O", "/people/{person}", "U").Replace
	paths := slices.SortedFunc(maps.Keys(document.Paths), func(a, b string) int { return strings.Compare(short(a), short(b)) })
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceHead, "'", "`"))
	for _, path := range paths {
		item := document.Paths[path]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil {
				fmt.Fprintf(&page, "| `%s %s` | %s | %s | %s | %s |\n", op.Method, short(path), strings.TrimSpace(op.Summary+". "+op.Description),
					describeInput(document, op), describeAnswers(document, op), op.Extensions[needsExtension])
			}
		}
	}
	expect.Generated(t, "../../../docs/routes.md", page.String())
}

func describeInput(document *huma.OpenAPI, op *huma.Operation) string {
	var parts []string
	for _, parameter := range op.Parameters {
		if parameter.In == "query" {
			parts = append(parts, "`"+parameter.Name+"`")
		}
	}
	if op.RequestBody != nil && op.RequestBody.Content[jsonType] != nil {
		parts = append(parts, describeFields(document, op.RequestBody.Content[jsonType].Schema))
	}
	return strings.Join(parts, ", ")
}

func describeAnswers(document *huma.OpenAPI, op *huma.Operation) string {
	// A longer type is known by its name.
	const mostFields = 5
	var answers []string
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		if status == "default" {
			continue
		}
		answer := status
		for _, media := range slices.Sorted(maps.Keys(op.Responses[status].Content)) {
			switch schema := op.Responses[status].Content[media].Schema; {
			case media != jsonType || schema.Ref == "":
				answer += " `" + media + "`"
			case len(document.Components.Schemas.SchemaFromRef(schema.Ref).Properties) > mostFields:
				answer += " " + path.Base(schema.Ref)
			default:
				answer += " " + describeFields(document, schema)
			}
		}
		if op.Responses[status].Extensions[streamExtension] != nil {
			answer += " `" + eventStreamType + "`"
		}
		answers = append(answers, answer)
	}
	return strings.Join(answers, ", ")
}

// describeFields lists the required ones first.
func describeFields(document *huma.OpenAPI, reference *huma.Schema) string {
	schema := document.Components.Schemas.SchemaFromRef(reference.Ref)
	fields := slices.Clone(schema.Required)
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if !slices.Contains(schema.Required, name) {
			fields = append(fields, name+"?")
		}
	}
	return "`{" + strings.Join(fields, ", ") + "}`"
}
