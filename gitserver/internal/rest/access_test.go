package rest_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/gitserver/internal/servertest"
	"github.com/gitshelf/gitshelf/internal/wire"
)

const (
	admin = servertest.Admin
	app   = servertest.ProjectPath
	// anyProject is how the OpenAPI document spells app.
	anyProject = "/projects/{org}/{name}"
)

// statuses are the answers to no token, a read token, a write token, another
// project's write token and the admin token.
type statuses [5]int

var (
	everyone = statuses{200, 200, 200, 200, 200}
	anyToken = statuses{401, 200, 200, 200, 200}
	readers  = statuses{401, 200, 200, 403, 200}
)

func adminOnly(status int) statuses { return statuses{401, 403, 403, 403, status} }

// access runs in order, so what destroys comes last.
var access = []struct {
	route, body string
	want        statuses
}{
	{"GET /openapi.json", "", everyone},
	{"GET /openapi.yaml", "", everyone},
	{"GET /whoami", "", anyToken},
	{"GET /projects", "", anyToken},
	{"POST /projects", `{"name": "acme/new"}`, adminOnly(201)},
	{"POST /signing-keys/rotate", "", adminOnly(200)},
	{"GET " + anyProject, "", readers},
	{"GET " + anyProject + "/events", "", readers},
	{"GET " + anyProject + "/attention", "", readers},
	{"GET " + anyProject + "/refs", "", readers},
	{"GET " + anyProject + "/files/{path}", "", readers},
	{"GET " + anyProject + "/tree", "", readers},
	{"GET " + anyProject + "/commits", "", readers},
	{"GET " + anyProject + "/diff", "", readers},
	{"POST " + anyProject + "/commits", `{"message": "Note", "files": [{"path": "memory/a.md", "content": "CALLER"}]}`, statuses{401, 403, 201, 403, 201}},
	{"PATCH " + anyProject, `{"authors": "flag"}`, adminOnly(200)},
	{"POST " + anyProject + "/tokens", `{"demand": "new", "access": "read"}`, adminOnly(201)},
	{"GET " + anyProject + "/tokens", "", adminOnly(200)},
	{"DELETE " + anyProject + "/tokens/{id}", "", adminOnly(204)},
	{"GET " + anyProject + "/demands", "", readers},
	{"GET " + anyProject + "/demands/{id}", "", readers},
	{"POST " + anyProject + "/demands/{id}/close", "", adminOnly(200)},
	{"DELETE " + anyProject, "", adminOnly(204)},
	// The project's own tokens stopped with it.
	{"POST " + anyProject + "/undelete", "", statuses{401, 401, 401, 403, 200}},
}

func TestAccess_everyRouteAndCaller(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	if _, err := s.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: "acme/other"}); err != nil {
		t.Fatal(err)
	}
	callers := [len(statuses{})]struct{ name, token string }{
		{"nobody", ""},
		{"reader", s.Mint(t, servertest.Project, "work", gitshelf.AccessRead).Token},
		{"writer", s.Mint(t, servertest.Project, "work", gitshelf.AccessWrite).Token},
		{"outsider", s.Mint(t, "acme/other", "work", gitshelf.AccessWrite).Token},
		{"admin", admin},
	}
	spare := s.Mint(t, servertest.Project, "spare", gitshelf.AccessRead)
	fill := strings.NewReplacer("{org}/{name}", servertest.Project, "{path}", "MANIFEST.md", "tokens/{id}", "tokens/"+spare.ID, "{id}", "spare")

	for _, row := range access {
		method, path, _ := strings.Cut(fill.Replace(row.route), " ")
		for i, caller := range callers {
			t.Run(row.route+" as "+caller.name, func(t *testing.T) {
				body := strings.Replace(row.body, "CALLER", caller.name, 1)
				answer := s.Do(t, caller.token, method, wire.Prefix+path, body)
				if answer.Status != row.want[i] {
					t.Fatalf("status %d, want %d: %s", answer.Status, row.want[i], answer.Body)
				}
				if answer.Status >= http.StatusBadRequest {
					servertest.Problem(t, answer, row.want[i])
				}
				if answer.Status == http.StatusUnauthorized && answer.Header.Get("WWW-Authenticate") == "" {
					t.Error("no challenge")
				}
				if caller.name == "outsider" && strings.Contains(path, servertest.Project) {
					absent := s.Do(t, caller.token, method, wire.Prefix+strings.Replace(path, servertest.Project, "acme/absent", 1), body)
					if absent.Body != answer.Body {
						t.Errorf("an absent project can be told from a present one:\n%s%s", absent.Body, answer.Body)
					}
				}
			})
		}
	}
}

// documentedRoutes are all routes: another test holds them to the router.
func documentedRoutes(t *testing.T, s *servertest.Server) (routes []string) {
	t.Helper()
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	err := json.Unmarshal([]byte(s.Do(t, "", "GET", wire.Prefix+"/openapi.json", "").Body), &document)
	if err != nil || len(document.Paths) == 0 {
		t.Fatalf("no routes: %v", err)
	}
	for path, operations := range document.Paths {
		for method := range operations {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

func TestAccess_tableIsComplete(t *testing.T) {
	listed := map[string]bool{}
	for _, row := range access {
		listed[row.route] = true
	}
	for _, route := range documentedRoutes(t, servertest.Start(t, gitserver.Config{})) {
		if !listed[route] {
			t.Errorf("%s is missing from the access table", route)
		}
	}
}

func TestAccess_basicPasswordFromAnotherSite(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	request := s.Request(t, "", "POST", wire.Prefix+"/signing-keys/rotate", nil)
	request.SetBasicAuth("anyone", admin)
	servertest.Decode[wire.SigningKey](t, s.Send(t, request), http.StatusOK)
	request.Header.Set("Sec-Fetch-Site", "cross-site")
	servertest.Problem(t, s.Send(t, request), http.StatusForbidden)
}

func TestAccess_rateLimit(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{Limits: gitserver.Limits{RequestsPerSecond: 1, RequestBurst: 2}})
	token := s.Mint(t, servertest.Project, "busy", gitshelf.AccessRead).Token
	var answer servertest.Answer
	for i := 0; i < 100 && answer.Status != http.StatusTooManyRequests; i++ {
		answer = s.Do(t, token, "GET", app, "")
	}
	servertest.Problem(t, answer, http.StatusTooManyRequests)
	if answer.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}
