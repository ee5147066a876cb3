// Package access tests who may do what, against the real server.
package access

import (
	"crypto/ed25519"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const app = "acme/app"

// world is a server with one shelf, and the provider that it trusts.
type world struct {
	*testbed.Server
	t   *testing.T
	idp *oidctest.Provider
}

func newWorld(t *testing.T, flags ...string) world {
	return worldOf(t, oidctest.Start(t), flags...)
}

func worldOf(t *testing.T, idp *oidctest.Provider, flags ...string) world {
	w := world{t: t, idp: idp, Server: testbed.Start(t, testbed.Options{Flags: append(idp.Flags(), flags...)})}
	w.Create(app, gitshelf.KindShelf)
	return w
}

func user(name string, groups ...string) oidctest.User {
	return oidctest.User{Subject: "sub-" + name, Name: name, Email: name + "@example.com", Verified: true, Groups: groups}
}

// person adds name@example.com and returns a personal token.
func (w world) person(name string) string {
	account := expect.Must(w.API.AddPerson(w.t.Context(), gitshelf.AccountRequest{Name: name, Email: name + "@example.com"}))
	return expect.Must(w.API.CreatePersonalToken(w.t.Context(), account.ID, client.SecretRequest{})).Token
}

func (w world) grant(scope, name string, access gitshelf.Access) {
	expect.Must(w.API.SetMember(w.t.Context(), scope, client.Grantee{Person: name + "@example.com"}, access))
}

func (w world) member(name, scope string, access gitshelf.Access) string {
	w.grant(scope, name, access)
	return w.person(name)
}

func (w world) service(org string) string {
	return expect.Must(w.API.CreateServiceToken(w.t.Context(), org, client.SecretRequest{})).Token
}

func newPublicKey() string {
	public, _, _ := ed25519.GenerateKey(nil)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(expect.Must(ssh.NewPublicKey(public)))))
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (w world) do(token, method, path, body string) answer {
	request := expect.Must(http.NewRequestWithContext(w.t.Context(), method, w.URL+path, strings.NewReader(body)))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if _, service, isGit := strings.Cut(path, ".git/git-"); isGit {
		request.Header.Set("Content-Type", "application/x-git-"+service+"-request")
	}
	response, err := http.DefaultClient.Do(request)
	expect.NoError(w.t, err)
	defer func() { _ = response.Body.Close() }()
	return answer{response.StatusCode, response.Header, string(expect.Must(io.ReadAll(response.Body)))}
}

// expect checks the status with which a token reads the shelf.
func (w world) expect(what, token string, status int) {
	w.t.Helper()
	if got := w.do(token, "GET", wire.Prefix+"/projects/"+app, ""); got.status != status {
		w.t.Errorf("%s: got %d %s, want %d", what, got.status, got.body, status)
	}
}

func decode[Body any](w world, got answer) (body Body) {
	w.t.Helper()
	if err := json.Unmarshal([]byte(got.body), &body); err != nil || got.status != http.StatusOK {
		w.t.Fatalf("got %d %s", got.status, got.body)
	}
	return body
}

func (w world) whoami(token string) gitshelf.Identity {
	w.t.Helper()
	return decode[gitshelf.Identity](w, w.do(token, "GET", wire.Prefix+"/whoami", ""))
}
