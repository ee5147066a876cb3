package smarthttp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func TestTellOutage(t *testing.T) {
	command := strings.Repeat("0", 40) + " " + strings.Repeat("1", 40) + " refs/heads/main\x00report-status"
	public, _ := refusal.Public(outage.Database)
	for _, c := range []struct{ service, body, want string }{
		{uploadPack, "0000", "ERR "},
		{receivePack, "0000", ""},
		{receivePack, fmt.Sprintf("%04x%s0000PACK", len(command)+4, command), "ng refs/heads/main " + string(outage.Database)},
	} {
		answer := httptest.NewRecorder()
		tellOutage(&reply{ResponseWriter: answer}, httptest.NewRequest(http.MethodPost, "/acme/app.git/"+c.service, strings.NewReader(c.body)), public)
		if !strings.Contains(answer.Body.String(), c.want) || answer.Header().Get("Content-Type") != "application/x-"+c.service+"-result" {
			t.Errorf("%s of %q got %v %q", c.service, c.body, answer.Header(), answer.Body)
		}
	}
}
