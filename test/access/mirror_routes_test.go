package access

import (
	"net/http"
	"net/http/httptest"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

const (
	mirror           = project + "/mirrors/{mirror}"
	sharedCredential = org + "/credentials/{credential}"
)

var mirrorRoutes = []routeRow{
	{"PUT" + mirror, `{"url": "REMOTE"}`, projectAdmins, 200},
	{"GET" + project + "/mirrors", "", readers, 200},
	{"GET" + mirror, "", readers, 200},
	{"POST" + mirror + "/sync", "", projectAdmins, 202},
	{"DELETE" + mirror, "", projectAdmins, 204},
	{"PUT" + sharedCredential, `{"match": "git.example/acme/", "token": "UNIQUE"}`, orgAdmins, 200},
	{"GET" + org + "/credentials", "", orgAdmins, 200},
	{"DELETE" + sharedCredential, "", orgAdmins, 204},
}

func (w world) fillMirror(route string) []string {
	values := []string{"{mirror}", "down", "{credential}", "shared"}
	switch route {
	case "PUT" + mirror:
		values = append(values, "REMOTE", w.remoteThatIsDown())
	case "DELETE" + mirror:
		expect.Must(w.API.SetMirror(w.t.Context(), app, "down", gitshelf.MirrorRequest{URL: w.remoteThatIsDown()}))
	case "DELETE" + sharedCredential:
		expect.Must(w.API.SetCredential(w.t.Context(), "acme", "shared", gitshelf.CredentialRequest{
			Match: "git.example", MirrorSecret: gitshelf.MirrorSecret{GenerateKey: true},
		}))
	}
	return values
}

// remoteThatIsDown speaks no TLS.
func (w world) remoteThatIsDown() string {
	down := httptest.NewServer(http.NotFoundHandler())
	w.t.Cleanup(down.Close)
	return "https://" + down.Listener.Addr().String() + "/app.git"
}
