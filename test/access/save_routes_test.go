package access

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

const ownDemand = demandReader | demandWriter

var saveRoutes = []routeRow{
	{"GET" + project + "/saves", "", demandManagers | ownDemand, 200},
	{"GET" + project + "/saves/{id}", "", demandManagers | ownDemand, 200},
	{"PUT" + project + "/saves/{id}", saveBody(wire.SaveRequest{}, "work"), ownDemand, 200},
	{"DELETE" + project + "/saves/{id}", "", demandManagers, 204},
}

// saveBody completes a request as a sandbox would send it.
func saveBody(request wire.SaveRequest, content string) string {
	if request.Key == "" {
		request.Key = "a key that the sandbox chose"
	}
	request.Sandbox, request.SandboxUID, request.HoldsWork = "box", "box-1", true
	if request.Version == "" {
		request.Version = "v1"
	}
	return string(expect.Must(json.Marshal(request))) + "\n" + content
}

func (w world) fillSave(route string) []string {
	if !strings.HasSuffix(route, "/saves/{id}") {
		return nil
	}
	id := strings.ToLower(rand.Text())
	if !strings.HasPrefix(route, "PUT") {
		w.save(w.Mint(app, gitshelf.TokenRequest{Demand: "work"}).Token, id, wire.SaveRequest{}, "work", 200)
	}
	return []string{"{id}", id}
}

const savesPath = wire.Prefix + "/projects/" + app + "/saves/"

// save checks the answer's status, and returns its body.
func (w world) save(token, id string, request wire.SaveRequest, content string, want int) string {
	w.t.Helper()
	got := w.do(token, "PUT", savesPath+id, saveBody(request, content))
	if got.status != want {
		w.t.Fatalf("saving %q: got %d %s, want %d", content[:min(len(content), 40)], got.status, got.body, want)
	}
	return got.body
}
