package gitserver_test

import (
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func openQuietly(t *testing.T, config gitserver.Config) *gitserver.Server {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	server, err := gitserver.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeServer(t, server) })
	return server
}

func closeServer(t *testing.T, server *gitserver.Server) {
	t.Helper()
	if err := server.Close(); err != nil {
		t.Error(err)
	}
}

// expectOpenRefused checks that the error names the given fault or fix.
func expectOpenRefused(t *testing.T, config gitserver.Config, want string) error {
	t.Helper()
	server, err := gitserver.Open(t.Context(), config)
	if err == nil {
		closeServer(t, server)
		t.Fatal("it opened")
	}
	if !strings.Contains(err.Error(), want) {
		t.Errorf("want %q in: %v", want, err)
	}
	return err
}

func acceptsToken(server *gitserver.Server, token string) bool {
	request, answer := httptest.NewRequest(http.MethodGet, "/api/v1/whoami", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	server.Handler().ServeHTTP(answer, request)
	return answer.Code == http.StatusOK
}

func TestOpen_makesAPrivateFolderAndKeepsItsToken(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	closeServer(t, openQuietly(t, gitserver.Config{DataDir: dir}))
	for name, want := range map[string]fs.FileMode{".": 0o700, "admin.token": 0o600, "master.key": 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", name, info, err, want)
		}
	}
	token, _ := os.ReadFile(filepath.Join(dir, "admin.token"))
	if !acceptsToken(openQuietly(t, gitserver.Config{DataDir: dir}), string(token)) {
		t.Error("the first start's token is refused after a restart")
	}
}

func TestOpen_givenSecretsAreNotWritten(t *testing.T) {
	dir := t.TempDir()
	server := openQuietly(t, gitserver.Config{DataDir: dir, AdminToken: "a-token-from-a-file\n", MasterKey: seal.NewKeyText() + "\n"})
	if !acceptsToken(server, "a-token-from-a-file") {
		t.Error("the given token is refused")
	}
	for _, name := range []string{"admin.token", "master.key"} {
		if _, err := os.Stat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOpen_badConfigWritesNothing(t *testing.T) {
	for fault, config := range map[string]gitserver.Config{
		"admin token":      {AdminToken: "SECRET"},
		"master key":       {MasterKey: "SECRET"},
		"public URL":       {PublicURL: "https://user:SECRET@git.example.com"},
		"Limits.PushBytes": {Limits: gitserver.Limits{PushBytes: -1}},
		"ConflictGrace":    {ConflictGrace: -1},
	} {
		t.Run(fault, func(t *testing.T) {
			config.DataDir = filepath.Join(t.TempDir(), "data")
			if err := expectOpenRefused(t, config, fault); strings.Contains(err.Error(), "SECRET") {
				t.Errorf("the secret is in: %v", err)
			}
			if _, err := os.Stat(config.DataDir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the data folder: %v", err)
			}
		})
	}
}

func TestOpen_emptyTokenFile(t *testing.T) {
	config := gitserver.Config{DataDir: t.TempDir()}
	file := filepath.Join(config.DataDir, "admin.token")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_ = expectOpenRefused(t, config, "delete the file")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	openQuietly(t, config)
}

func TestOpen_oneServerToAFolder(t *testing.T) {
	config := gitserver.Config{DataDir: t.TempDir()}
	first := openQuietly(t, config)
	_ = expectOpenRefused(t, config, "in use by another server\nfix: stop that server")
	closeServer(t, first)
	openQuietly(t, config)
}

func TestOpen_lostMasterKeyIsNotReplaced(t *testing.T) {
	config := gitserver.Config{DataDir: t.TempDir()}
	first := servertest.Start(t, config)
	token := first.Mint(t, servertest.Project, "work", gitshelf.AccessRead).Token
	closeServer(t, first.Server)

	file := filepath.Join(config.DataDir, "master.key")
	if err := os.Rename(file, file+".away"); err != nil {
		t.Fatal(err)
	}
	_ = expectOpenRefused(t, config, "restore that file")
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("master.key: %v", err)
	}
	_ = expectOpenRefused(t, gitserver.Config{DataDir: config.DataDir, MasterKey: seal.NewKeyText()}, "master key")

	if err := os.Rename(file+".away", file); err != nil {
		t.Fatal(err)
	}
	if !acceptsToken(openQuietly(t, config), token) {
		t.Error("a live token is refused once the key is back")
	}
}
