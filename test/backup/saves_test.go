package backup

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

func TestRestore_keepsSavedWork(t *testing.T) {
	s := withApp(t, embedded(t))
	token := s.Mint(app, gitshelf.TokenRequest{Demand: "work"}).Token
	for _, content := range []string{"replaced", "the work"} {
		head := must(json.Marshal(wire.SaveRequest{Key: "a key that the sandbox chose", Sandbox: "box", SandboxUID: "box-1", Version: "v1"}))
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPut, s.URL+wire.Prefix+"/projects/"+app+"/saves/a", strings.NewReader(string(head)+"\n"+content)))
		request.SetBasicAuth("git", token)
		response, err := http.DefaultClient.Do(request)
		must(0, err)
		equal(t, "the status", must(response.StatusCode, response.Body.Close()), http.StatusOK)
	}
	equal(t, "the blobs that wait for the sweep", must(s.API.Sweep(t.Context(), gitshelf.SweepRequest{}, nil)).Waiting.Count, 1)

	s.loseAndRestore(s.backUp(), gitserver.RestoreOptions{})
	content := must(s.API.ReadSave(t.Context(), app, "a"))
	equal(t, "the save", string(must(io.ReadAll(content))), "the work")
	must(0, content.Close())
	equal(t, "the replaced part is in the backup", must(s.API.Sweep(t.Context(), gitshelf.SweepRequest{}, nil)).Waiting.Count, 0)
}
