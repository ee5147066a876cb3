// Package mirror tests push mirrors, with the real server against a real forge
// and against git's own HTTP backend.
package mirror

import (
	"crypto/rand"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	app  = "acme/app"
	main = "refs/heads/main"
)

// certificate is the one that every httptest server shows, in PEM.
var certificate = sync.OnceValue(func() []byte {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
})

// world is a server with one project, and an admin's clone of it.
type world struct {
	*testbed.Server
	t      testing.TB
	caFile string
	clone  *testbed.Repo
}

func newWorld(t testing.TB, kind gitshelf.Kind, flags ...string) *world {
	w := &world{t: t, caFile: filepath.Join(t.TempDir(), "ca.pem")}
	expect.NoError(w.t, os.WriteFile(w.caFile, certificate(), 0o600))
	w.Server = testbed.Start(t, testbed.Options{
		Flags: append([]string{"--allow-egress", "127.0.0.1/32", "--ca-file", w.caFile, "--retry-delay", "100ms"}, flags...),
	})
	w.Create(app, kind)
	w.clone = w.Clone(app, testbed.AdminToken)
	w.clone.Env = append(w.clone.Env, "GITSHELF_URL="+w.URL, "GITSHELF_TOKEN="+testbed.AdminToken, "GIT_SSL_CAINFO="+w.caFile)
	if kind == gitshelf.KindPlain {
		w.push("first")
	}
	return w
}

// push commits a file to main, and returns main's new value on the server.
func (w *world) push(name string) string {
	w.t.Helper()
	w.clone.Save("memory/"+name+".md", "# "+name+"\n")
	w.clone.Git("push", "--quiet", "origin", "HEAD:main")
	return w.ref(main)
}

func (w *world) ref(name string) string {
	for _, ref := range expect.Must(w.API.ListRefs(w.t.Context(), app)) {
		if ref.Name == name {
			return ref.ID
		}
	}
	return ""
}

func withToken(url, token string) gitshelf.MirrorRequest {
	return gitshelf.MirrorRequest{URL: url, MirrorSecret: gitshelf.MirrorSecret{Token: token}}
}

func (w *world) put(name string, request gitshelf.MirrorRequest) gitshelf.MirrorStatus {
	w.t.Helper()
	status, err := w.API.SetMirror(w.t.Context(), app, name, request)
	expect.NoError(w.t, err)
	return status
}

// mirrorTo adds the mirror "backup", and waits until it has everything.
func (w *world) mirrorTo(f *forge) {
	w.t.Helper()
	w.put("backup", withToken(f.url, f.token))
	w.synced()
}

func (w *world) status(name string) gitshelf.MirrorStatus {
	return expect.Must(w.API.Mirror(w.t.Context(), app, name))
}

func (w *world) await(name, what string, reached func(gitshelf.MirrorStatus) bool) (status gitshelf.MirrorStatus) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() {
			w.t.Logf("the mirror: %+v", status)
		}
	}()
	testbed.Eventually(w.t, "the mirror is "+what, func() bool {
		status = expect.Must(w.API.Mirror(w.t.Context(), app, name))
		return reached(status)
	})
	return status
}

func (w *world) synced() gitshelf.MirrorStatus {
	w.t.Helper()
	return w.await("backup", "synced", func(m gitshelf.MirrorStatus) bool { return m.State == gitshelf.MirrorSynced })
}

func (w *world) failing(cause string) gitshelf.MirrorStatus {
	w.t.Helper()
	return w.await("backup", "held up by "+cause, func(m gitshelf.MirrorStatus) bool { return m.Cause == cause })
}

func (w *world) sync() gitshelf.MirrorStatus {
	return expect.Must(w.API.SyncMirror(w.t.Context(), app, "backup", gitshelf.MirrorSync{}))
}

func (w *world) openItems() []gitshelf.AttentionItem {
	return expect.Must(w.API.ListAttention(w.t.Context(), app, client.AttentionFilter{State: gitshelf.AttentionOpen}))
}

// item returns the only open attention item.
func (w *world) item(kind gitshelf.AttentionKind, says ...string) gitshelf.AttentionItem {
	w.t.Helper()
	items := w.openItems()
	if len(items) != 1 || items[0].Kind != kind || items[0].Mirror != "backup" {
		w.t.Fatalf("want one item of the kind %s, got %+v", kind, items)
	}
	expect.Contains(w.t, items[0].Message, says...)
	return items[0]
}

// recovered waits until the mirror has everything, and nothing needs a person.
func (w *world) recovered() {
	w.t.Helper()
	if status, items := w.synced(), w.openItems(); status.LastError != "" || status.LagSeconds != 0 || len(items) > 0 {
		w.t.Errorf("left over: %+v\n%+v", status, items)
	}
}

// ways returns each run of commands in a fix.
func ways(fix string) (all [][]string) {
	var run []string
	for line := range strings.Lines(fix + "\nend") {
		if command, ok := strings.CutPrefix(line, "  "); ok {
			run = append(run, strings.TrimSpace(command))
		} else if run != nil {
			all, run = append(all, run), nil
		}
	}
	return all
}

// follow runs one of the ways that a fix offers, with a token in its FILE.
func (w *world) follow(fix string, way int, token string) {
	w.t.Helper()
	w.clone.Write("../FILE", token+"\n")
	w.clone.Shell(strings.ReplaceAll(strings.Join(ways(fix)[way], "\n"), " FILE", " ../FILE"))
}

// cli runs gitshelf with input on stdin.
func (w *world) cli(input string, args ...string) (stdout, stderr string, err error) {
	var out, errs strings.Builder
	command := w.clone.Command("gitshelf", args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &out, &errs
	err = command.Run()
	return out.String(), errs.String(), err
}

func (w *world) get(path string) string {
	request := expect.Must(http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.URL+path, nil))
	request.Header.Set("Authorization", "Bearer "+testbed.AdminToken)
	response, err := http.DefaultClient.Do(request)
	expect.NoError(w.t, err)
	defer func() { _ = response.Body.Close() }()
	expect.Equal(w.t, "GET "+path, response.StatusCode, http.StatusOK)
	return string(expect.Must(io.ReadAll(response.Body)))
}

// headsAndTags is a listing to compare with another repository's.
func (w *world) headsAndTags(url string) string {
	w.t.Helper()
	lines := strings.Split(w.clone.Git("ls-remote", "--heads", "--tags", "--refs", url), "\n")
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func noise(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.Read(data)
	return string(data)
}
