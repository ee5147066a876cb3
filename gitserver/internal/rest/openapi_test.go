package rest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/base/wire"
)

type servedOperation struct {
	Parameters  []struct{ Name, In string }
	RequestBody *struct{}
	Responses   map[string]struct{ Content map[string]json.RawMessage }
}

type servedDocument struct {
	Paths      map[string]map[string]servedOperation
	Components struct {
		Schemas         map[string]json.RawMessage
		SecuritySchemes map[string]struct{ Scheme string }
	}
}

func fetchDocument(t *testing.T, handler http.Handler, format string) []byte {
	t.Helper()
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, wire.Prefix+"/openapi."+format, nil))
	if answer.Code != http.StatusOK {
		t.Fatalf("status %d: %s", answer.Code, answer.Body)
	}
	return answer.Body.Bytes()
}

func parseDocument(t *testing.T, handler http.Handler) (document servedDocument) {
	t.Helper()
	if err := json.Unmarshal(fetchDocument(t, handler, "json"), &document); err != nil {
		t.Fatal(err)
	}
	return document
}

func TestOpenAPI_matchesTheRouter(t *testing.T) {
	api := New(Config{})
	var routed, documented []string
	err := chi.Walk(api.router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routed = append(routed, method+" "+strings.Replace(route, "*", "{path}", 1))
		return nil
	})
	if err != nil || len(routed) == 0 {
		t.Fatalf("walked %d routes: %v", len(routed), err)
	}
	for path, operations := range parseDocument(t, api).Paths {
		for method := range operations {
			documented = append(documented, strings.ToUpper(method)+" "+wire.Prefix+path)
		}
	}
	slices.Sort(routed)
	slices.Sort(documented)
	if !slices.Equal(routed, documented) {
		t.Errorf("routed:\n%s\n\ndocumented:\n%s", strings.Join(routed, "\n"), strings.Join(documented, "\n"))
	}
}

func TestOpenAPI_describesEachOperation(t *testing.T) {
	document := parseDocument(t, New(Config{}))
	if document.Components.SecuritySchemes[bearerScheme].Scheme != "bearer" {
		t.Error("no bearer scheme")
	}
	for path, operations := range document.Paths {
		for method, op := range operations {
			if !strings.Contains(string(op.Responses["default"].Content[problemType]), "/Problem") {
				t.Errorf("%s %s has no problem answer", method, path)
			}
			if method == "post" && !op.takes("header", wire.IdempotencyKeyHeader) {
				t.Errorf("%s %s takes no idempotency key", method, path)
			}
			for _, name := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(path, -1) {
				if !op.takes("path", name[1]) {
					t.Errorf("%s %s does not describe %s", method, path, name[0])
				}
			}
		}
	}
	for path, media := range map[string]string{"/events": jsonType, "/files/{path}": bytesType} {
		if content := document.Paths["/projects/{org}/{name}"+path]["get"].Responses["200"].Content; content[media] == nil || len(content) > 1 {
			t.Errorf("%s does not answer %s alone", path, media)
		}
	}
	if document.Paths["/projects/{org}/{name}/commits"]["post"].RequestBody == nil {
		t.Error("a commit has no body")
	}
}

func (op servedOperation) takes(in, name string) bool {
	return slices.Contains(op.Parameters, struct{ Name, In string }{name, in})
}

func TestOpenAPI_holdsExactlyTheSchemasItUses(t *testing.T) {
	api := New(Config{})
	schemas, used := parseDocument(t, api).Components.Schemas, map[string]bool{}
	for _, ref := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllSubmatch(fetchDocument(t, api, "json"), -1) {
		used[string(ref[1])] = true
		if schemas[string(ref[1])] == nil {
			t.Errorf("%s does not resolve", ref[0])
		}
	}
	for name := range schemas {
		if !used[name] {
			t.Errorf("nothing uses %s", name)
		}
	}
}

func TestOpenAPI_yaml(t *testing.T) {
	api := New(Config{})
	var document struct{ Paths map[string]yaml.Node }
	if err := yaml.Unmarshal(fetchDocument(t, api, "yaml"), &document); err != nil {
		t.Fatal(err)
	}
	if got, want := len(document.Paths), len(parseDocument(t, api).Paths); got != want {
		t.Errorf("%d paths in YAML, %d in JSON", got, want)
	}
}

func TestAPI_underAnotherChiRouter(t *testing.T) {
	outer := chi.NewRouter()
	outer.Mount("/api", New(Config{}))
	if len(parseDocument(t, outer).Paths) == 0 {
		t.Error("the document is empty")
	}
}
