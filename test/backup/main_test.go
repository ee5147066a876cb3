// Package backup tests backups and restores, and that stored data keeps opening.
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	app   = "acme/app"
	email = "person@example.com"
)

var masterKey = keyFrom("the master key of the backup tests")

func keyFrom(phrase string) string {
	sum := sha256.Sum256([]byte(phrase))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// must is for what no test expects to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func fails(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || !strings.Contains(err.Error(), "fix: ") {
		t.Fatalf("got %v, want an error with %q and a fix", err, text)
	}
}

func refused(t *testing.T, what string, err error, code gitshelf.Code) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Errorf("%s: got %v, want %s", what, err, code)
	}
}

// embedded is the settings of a new server that keeps all in its folder.
func embedded(t *testing.T) gitserver.Config {
	return gitserver.Config{
		DataDir: filepath.Join(t.TempDir(), "data"), AdminToken: testbed.AdminToken, MasterKey: masterKey,
		Logger: slog.New(slog.DiscardHandler),
	}
}

// site is one address, at which a restored server can take a lost one's place.
type site struct {
	*testbed.Server
	t       *testing.T
	config  gitserver.Config
	running atomic.Pointer[gitserver.Server]
}

func serve(t *testing.T, config gitserver.Config) *site {
	s := &site{t: t}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.running.Load().Handler().ServeHTTP(w, r) }))
	t.Cleanup(web.Close)
	s.Server = testbed.Elsewhere(t, web.URL)
	s.open(config)
	return s
}

func (s *site) open(config gitserver.Config) {
	config.PublicURL = s.URL
	server := must(gitserver.Open(s.t.Context(), config))
	s.t.Cleanup(func() { must(0, server.Close()) })
	s.config = config
	s.running.Store(server)
}

func (s *site) stop() { must(0, s.running.Load().Close()) }

func (s *site) backUp() []byte {
	stream := must(s.API.Backup(s.t.Context(), gitshelf.BackupOptions{}))
	defer func() { _ = stream.Close() }()
	return must(io.ReadAll(stream))
}

func restore(t *testing.T, config gitserver.Config, backup []byte) error {
	_, err := gitserver.Restore(t.Context(), config, bytes.NewReader(backup), gitserver.RestoreOptions{})
	return err
}

// loseAndRestore replaces the server by one that is filled from the backup.
func (s *site) loseAndRestore(backup []byte, options gitserver.RestoreOptions) gitshelf.Restore {
	s.stop()
	config := s.config
	config.DataDir = s.t.TempDir()
	restored := must(gitserver.Restore(s.t.Context(), config, bytes.NewReader(backup), options))
	s.open(config)
	return restored
}

func edit(path, content string) gitshelf.CommitRequest {
	return gitshelf.CommitRequest{Message: "Write a file", Files: []gitshelf.FileEdit{{Path: path, Content: []byte(content)}}}
}

func (s *site) write(path string) gitshelf.Event {
	return must(s.API.Commit(s.t.Context(), app, edit(path, "# "+path+"\n")))
}

func read(t *testing.T, api *client.Client, project, ref, path string) string {
	file := must(api.ReadFile(t.Context(), project, ref, path))
	defer func() { _ = file.Close() }()
	return string(must(io.ReadAll(file)))
}

// get sends a plain request as the admin.
func (s *site) get(path string, header http.Header) *http.Response {
	request := must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.URL+path, nil))
	request.Header = header
	request.Header.Set("Authorization", "Bearer "+testbed.AdminToken)
	response := must(http.DefaultClient.Do(request))
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// withApp starts a server that has one shelf.
func withApp(t *testing.T, config gitserver.Config) *site {
	s := serve(t, config)
	s.Create(app, gitshelf.KindShelf)
	return s
}

func (s *site) openJournal() *sqldb.DB {
	if s.config.Database != "" {
		return must(sqldb.OpenPostgres(s.t.Context(), s.config.Database))
	}
	return must(sqldb.OpenSQLite(s.t.Context(), filepath.Join(s.config.DataDir, "journal.db")))
}
