// Package purge tests purges, with the real server and real git.
package purge

import (
	"bytes"
	"compress/zlib"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	app    = "acme/app"
	leaked = "memory/deploy.md"
)

// world is a server with one project, and a text that is to be purged from it.
type world struct {
	*testbed.Server
	t      *testing.T
	marker string
	admin  *testbed.Repo
}

func newWorld(t *testing.T, kind gitshelf.Kind, flags ...string) *world {
	t.Parallel()
	return worldOn(t, testbed.Start(t, testbed.Options{Flags: flags}), kind)
}

func worldOn(t *testing.T, server *testbed.Server, kind gitshelf.Kind) *world {
	w := &world{Server: server, t: t, marker: "marker" + strings.ToLower(rand.Text())}
	w.Create(app, kind)
	w.admin = w.clone(testbed.AdminToken)
	if kind == gitshelf.KindPlain {
		w.admin.Save("README.md", "first\n")
		push(w.admin)
	}
	return w
}

func (w *world) clone(token string, flags ...string) *testbed.Repo {
	r := w.Clone(app, token, flags...)
	r.Env = append(r.Env, "GITSHELF_URL="+w.URL, "GITSHELF_TOKEN="+token)
	return r
}

func (w *world) agent(demand string) *testbed.Repo {
	return w.clone(w.Mint(app, gitshelf.TokenRequest{Demand: demand, Access: gitshelf.AccessWrite}).Token)
}

// secret is a document whose title and summary a manifest quotes.
func (w *world) secret(version string) string {
	return "# " + w.marker + "\n\nThe password is " + w.marker + ".\n\n" + version + "\n"
}

func push(r *testbed.Repo) {
	r.Git("push", "--quiet", "origin", "HEAD:main")
	r.Git("pull", "--quiet", "origin", "main")
}

// leak pushes the secret and then a file after it.
func (w *world) leak() {
	w.admin.Save(leaked, w.secret("one"))
	push(w.admin)
	w.admin.Save("memory/after.md", "# After\n")
	push(w.admin)
}

func (w *world) try(request gitshelf.PurgeRequest) (gitshelf.PurgeReport, error) {
	request.Confirm = app
	return w.API.Purge(w.t.Context(), app, request)
}

func (w *world) purge(request gitshelf.PurgeRequest) gitshelf.PurgeReport {
	w.t.Helper()
	report, err := w.try(request)
	expect.NoError(w.t, err)
	testbed.Eventually(w.t, "the purge is finished", func() bool {
		purges, err := w.API.ListPurges(w.t.Context(), app)
		return err == nil && purges[len(purges)-1].Erased
	})
	expect.Equal(w.t, "what verify finds", fmt.Sprint(expect.Must(w.API.Verify(w.t.Context(), gitshelf.VerifyRequest{Project: app}, nil)).Findings), "[]")
	return report
}

func paths(names ...string) gitshelf.PurgeRequest { return gitshelf.PurgeRequest{Paths: names} }
func blobs(ids ...string) gitshelf.PurgeRequest   { return gitshelf.PurgeRequest{Blobs: ids} }

// whole is a new copy of every ref, which git has checked.
func (w *world) whole() *testbed.Repo {
	r := w.clone(testbed.AdminToken, "--mirror")
	r.Git("fsck", "--strict")
	return r
}

func (w *world) read(path string) string {
	w.t.Helper()
	file, err := w.API.ReadFile(w.t.Context(), app, "", path)
	expect.NoError(w.t, err)
	content, err := io.ReadAll(file)
	expect.NoError(w.t, errors.Join(err, file.Close()))
	return string(content)
}

// recover runs the commands of a push that must be refused, and sees that the
// refusal stored nothing.
func (w *world) recover(r *testbed.Repo, args ...string) string {
	w.t.Helper()
	before := len(w.Events(app, ""))
	output := r.Refused("what an admin purged", append([]string{"push"}, args...)...)
	expect.Equal(w.t, "events after a refusal", len(w.Events(app, "")), before)
	r.Shell(testbed.FixCommands(output)...)
	return output
}

// holds looks for the marker as it is, and in each zlib stream, as in a pack.
func (w *world) holds(data []byte) bool {
	if bytes.Contains(data, []byte(w.marker)) {
		return true
	}
	for at := range max(len(data)-1, 0) {
		if data[at] != 0x78 || !bytes.Contains([]byte{0x01, 0x5e, 0x9c, 0xda}, data[at+1:at+2]) {
			continue
		}
		if stream, err := zlib.NewReader(bytes.NewReader(data[at:])); err == nil {
			if inflated, _ := io.ReadAll(stream); bytes.Contains(inflated, []byte(w.marker)) {
				return true
			}
		}
	}
	return false
}

// holders lists the files under dir that have the marker.
func (w *world) holders(dir string) (found []string) {
	expect.NoError(w.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() {
			data, err = os.ReadFile(path)
		}
		if w.holds(data) {
			found = append(found, strings.TrimPrefix(path, dir))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return found
}

// gone fails if the server's folder has the marker anywhere.
func (w *world) gone() {
	w.t.Helper()
	if found := w.holders(w.DataDir); len(found) > 0 {
		w.t.Errorf("the marker is still in %v", found)
	}
}
