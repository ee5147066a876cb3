package sandboxtest

import (
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// newLocalWorld is of no project.
func newLocalWorld(t *testing.T) *world {
	t.Parallel()
	return newWorld(t, local, nil)
}

func TestHelper_isCopiedOrMissed(t *testing.T) {
	w := newLocalWorld(t)
	program, err := os.ReadFile(w.options.Helper)
	w.check(err)
	w.reconfigure(func() { w.options.Helper = filepath.Join(t.TempDir(), "helper") })
	w.refused(second(w.Create(t.Context(), request("shelf", "early"), nil)), gitshelf.ErrNotFound, "go install ./cmd/...")

	w.check(durable.WriteFile(w.options.Helper, program, 0o700))
	w.create("fix", "early")
	w.check(os.Remove(w.options.Helper))
	w.contains(w.sh("early", inApp+"git fetch -q; gitshelf-sandbox version"), "gitshelf-sandbox ")
	w.ok(w.Delete(t.Context(), "early", workspace.StopOptions{}))
}

func TestRecord_thatCannotBeReadHidesNoOther(t *testing.T) {
	w := newLocalWorld(t)
	w.create("shelf", "sound")
	for name, text := range map[string]string{"damaged": "{", "newer": `{"version": 99}`} {
		dir := filepath.Join(w.options.StateDir, "sandboxes", name)
		w.check(os.Mkdir(dir, 0o700))
		w.check(os.WriteFile(filepath.Join(dir, "record.json"), []byte(text), 0o600))
	}
	all, err := w.List(t.Context())
	w.check(err)
	equal(w, "sandboxes", len(all), 3)
	w.contains(all[1].Reason, "a newer gitshelf")
	equal(w, "the sound one", all[2].State, gitshelf.SandboxReady)
	w.refused(second(w.Create(t.Context(), request("shelf", "newer"), nil)), gitshelf.ErrConflict, "upgrade")
	w.check(os.RemoveAll(filepath.Join(w.options.StateDir, "sandboxes", "newer")))

	_, fix, _ := strings.Cut(all[0].Reason, "and run: ")
	testbed.NewRepo(t).Shell(fix)
	w.create("shelf", "damaged")
}

func TestServer_withAPrivateAuthority(t *testing.T) {
	t.Parallel()
	w := newWorld(t, local, startServer(t))
	plain, err := url.Parse(w.server.URL)
	w.check(err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(plain))
	defer front.Close()
	w.reconfigure(func() {
		w.options.CAFile = filepath.Join(t.TempDir(), "ca.pem")
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
		w.check(os.WriteFile(w.options.CAFile, append(certificate, forgetest.NewKey(t).Private...), 0o600))
		w.options.Server, err = client.New(client.Config{URL: front.URL, Token: testbed.AdminToken, HTTPClient: front.Client()})
		w.check(err)
	})
	w.create("shelf", "private")
	w.sh("private", inShelf+commit("memory/a.md")+"git push -q")
	equal(w, "the blocks that it was given", w.sh("private", `grep BEGIN "$(dirname "$GITSHELF_SPEC")/ca.pem"`), "-----BEGIN CERTIFICATE-----")
	w.ok(w.Suspend(t.Context(), "private", workspace.StopOptions{}))

	w.reconfigure(func() { w.options.Server = w.server.API })
	w.refused(second(w.Resume(t.Context(), "private", workspace.ResumeOptions{})), gitshelf.ErrUnavailable, "--url "+front.URL)
}

func TestStateDir_keepsTheModeOfAFolderInOtherUse(t *testing.T) {
	w := newLocalWorld(t)
	shared := t.TempDir()
	w.check(errors.Join(os.Chmod(shared, 0o755), os.WriteFile(filepath.Join(shared, "other"), nil, 0o600)))
	w.reconfigure(func() { w.options.StateDir = shared })
	w.create("fix", "guest")
	for name, want := range map[string]os.FileMode{".": 0o755, "sandboxes": 0o700, "cache": 0o700} {
		info, err := os.Stat(filepath.Join(shared, name))
		w.check(err)
		equal(w, "the mode of "+name, info.Mode().Perm(), want)
	}
	w.ok(w.Delete(t.Context(), "guest", workspace.StopOptions{}))
}

func TestHelper_parksOnExitWhenAsked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, local, startServer(t))
	w.create("shelf", "evicted")
	// A second first process, with a spec of its own, is told to end by its command.
	script := `sed 's/^{/{"parkOnExit": true, "command": ["sh", "-c", "kill $PPID"],/' "$GITSHELF_SPEC" > spec.json
		export GITSHELF_SPEC="$PWD/spec.json"; gitshelf-sandbox run; gitshelf-sandbox exit-status; ` + inShelf + `git ls-remote origin 'refs/parked/*'`
	w.sh("evicted", shelfWork)
	output := w.sh("evicted", script)
	w.contains(output, `{"result":`, "refs/parked/evicted/")
	equal(w, "the exit status is absent", strings.Contains(output, "null"), false)
}
