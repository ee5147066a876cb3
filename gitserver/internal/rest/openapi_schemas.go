package rest

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/webhooks"
)

const schemaPrefix = "#/components/schemas/"

// allowedTag lists a field's values for the document alone. With huma's enum tag,
// huma would refuse a wrong one before the service could name the fix.
const allowedTag = "allowed"

// withExactSchemas returns the document as clients get it. It changes copies of
// the schemas, since huma checks requests against the originals.
func withExactSchemas(document huma.OpenAPI) *huma.OpenAPI {
	derived, exact := document.Components.Schemas, huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	inRequests := requestSchemas(&document)
	for name, original := range derived.Map() {
		schema := *original
		schema.Properties = maps.Clone(schema.Properties)
		if !inRequests[name] {
			// Answers may gain members, which a strict client would refuse.
			schema.AdditionalProperties = nil
		}
		for _, field := range reflect.VisibleFields(derived.TypeFromRef(schemaPrefix + name)) {
			member, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := original.Properties[member]; property != nil {
				schema.Properties[member] = exactProperty(exact, field, *property)
			}
		}
		exact.Map()[name] = &schema
	}
	exact.Map()[reflect.TypeFor[wire.WebhookEnvelope]().Name()].Properties["type"] = enumOf(envelopeTypes())
	components := *document.Components
	components.Schemas, document.Components = exact, &components
	return &document
}

// exactProperty names the enum of a field whose type has constants, and adds that to the registry.
func exactProperty(registry huma.Registry, field reflect.StructField, property huma.Schema) *huma.Schema {
	// huma calls every array nullable, but an empty list is sent as [].
	property.Nullable = property.Nullable && property.Type != huma.TypeArray
	if allowed := field.Tag.Get(allowedTag); allowed != "" {
		property.Enum = enumOf(strings.Split(allowed, ",")).Enum
	}
	kind := field.Type
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	values := enumValues[kind.Name()]
	if takesOnlySome := len(property.Enum) > 0 && len(property.Enum) < len(values); values == nil || takesOnlySome {
		return &property
	}
	registry.Map()[kind.Name()] = enumOf(values)
	return &huma.Schema{Ref: schemaPrefix + kind.Name(), Description: property.Description}
}

func enumOf(values []string) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

// envelopeTypes leaves out the types that only the audit log has.
func envelopeTypes() (types []string) {
	for _, kind := range enumValues[reflect.TypeFor[gitshelf.EventType]().Name()] {
		if webhooks.CheckType(gitshelf.EventType(kind)) == nil {
			types = append(types, wire.WebhookEventPrefix+kind)
		}
	}
	return types
}

// requestSchemas returns the names of those that some request's body holds.
func requestSchemas(document *huma.OpenAPI) map[string]bool {
	found := map[string]bool{}
	var visit func(*huma.Schema)
	visit = func(schema *huma.Schema) {
		if schema == nil {
			return
		}
		if name, ok := strings.CutPrefix(schema.Ref, schemaPrefix); ok && !found[name] {
			found[name] = true
			visit(document.Components.Schemas.SchemaFromRef(schema.Ref))
		}
		for _, part := range append(slices.Collect(maps.Values(schema.Properties)), schema.Items) {
			visit(part)
		}
	}
	for _, item := range document.Paths {
		for _, op := range []*huma.Operation{item.Post, item.Put, item.Patch} {
			if op != nil && op.RequestBody != nil {
				for _, media := range op.RequestBody.Content {
					visit(media.Schema)
				}
			}
		}
	}
	return found
}
