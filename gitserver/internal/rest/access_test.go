package rest_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

const (
	admin = servertest.Admin
	app   = servertest.ProjectPath
	// anyProject is how the OpenAPI document spells app.
	anyProject = "/projects/{org}/{name}"
)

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
