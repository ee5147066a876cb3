package attention

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// landsNothing marks a route or a tool that changes no file of main.
const landsNothing = ""

// wayThrough names a row of waysToWrite for each route that a project's writers may call, and each MCP tool that writes.
var wayThrough = map[string]string{
	"POST /commits":                "the commit API",
	"POST /attention/{id}/resolve": "a conflict that a person resolves",
	"POST /attention/{id}/approve": "the approval of another proposal",
	"POST /demands/{id}/revert":    "a revert of the demand",
	"POST /mcp":                    "MCP's write",
	"tool write":                   "MCP's write",
	"tool revise":                  "MCP's revise",
	"tool remember":                "MCP's remember",

	"POST /attention":             landsNothing,
	"POST /attention/{id}/reject": landsNothing,
	"POST /demands/{id}/brief":    landsNothing,
	"PATCH /sources":              landsNothing,
	"PUT /saves/{id}":             landsNothing,
	"tool note":                   landsNothing,
}

// writeRoutes asks the server, so that a new one cannot be forgotten.
func (s shelf) writeRoutes() (found []string) {
	var document struct {
		Paths map[string]map[string]struct {
			Needs string `json:"x-needs"`
		}
	}
	expect.NoError(s.t, json.Unmarshal(s.request(http.MethodGet, "/openapi.json", ""), &document))
	for path, operations := range document.Paths {
		for method, operation := range operations {
			if rest, ofProject := strings.CutPrefix(path, "/projects/{org}/{name}"); ofProject && method != "get" && !strings.Contains(operation.Needs, "admin") {
				found = append(found, strings.ToUpper(method)+" "+rest)
			}
		}
	}
	var listed struct {
		Result struct {
			Tools []struct {
				Name        string
				Annotations struct{ ReadOnlyHint bool }
			}
		}
	}
	expect.NoError(s.t, json.Unmarshal(s.mcp("tools/list", "{}"), &listed))
	for _, tool := range listed.Result.Tools {
		if !tool.Annotations.ReadOnlyHint {
			found = append(found, "tool "+tool.Name)
		}
	}
	return found
}

func everyRouteHasAWay(t *testing.T, s shelf) {
	served := map[string]bool{}
	for _, route := range s.writeRoutes() {
		served[route] = true
		if _, listed := wayThrough[route]; !listed {
			t.Errorf("%q is missing from wayThrough: give it a row in waysToWrite, or say that it lands nothing", route)
		}
	}
	for route, way := range wayThrough {
		if _, exists := waysToWrite[way]; !served[route] || !exists && way != landsNothing {
			t.Errorf("wayThrough has %q for %q, and one of them is gone", way, route)
		}
	}
}
