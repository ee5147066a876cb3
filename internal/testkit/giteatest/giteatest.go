// Package giteatest runs a real Gitea on loopback.
package giteatest

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	random "math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// unprivileged is whom Gitea runs as when the tests run as root, which it refuses to be.
const unprivileged = 65534

const giteaSettings = `RUN_USER = git
[server]
PROTOCOL = %[4]s
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = %[4]s://127.0.0.1:%[2]d/
LOCAL_ROOT_URL = %[4]s://127.0.0.1:%[2]d/
CERT_FILE = %[1]s/cert.pem
KEY_FILE = %[1]s/key.pem
START_SSH_SERVER = true
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %[3]d
SSH_SERVER_HOST_KEYS = %[1]s/host.pem
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// Server has the user acme, and stops with the test.
type Server struct {
	URL, Password string
	Web, SSH      *net.TCPAddr
	PID           int
	// CA is the authority of its certificate.
	CA []byte

	user    string
	client  *http.Client
	command func(args ...string) *exec.Cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// FreePort returns a loopback address that nothing listens on. Its port is below those
// that the system hands out, so no other test's connection takes it meanwhile.
func FreePort() *net.TCPAddr {
	for {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 12_000 + random.IntN(18_000)}
		if listener, err := net.ListenTCP("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

// Start serves "http", or "https" with the certificate of package httptest. Settings are more lines for app.ini.
func Start(t testing.TB, scheme string, settings ...string) *Server {
	installed := testbed.Need(t, "gitea")
	tls := httptest.NewTLSServer(nil)
	tls.Close()
	g := &Server{Web: FreePort(), SSH: FreePort(), Password: rand.Text(), user: "acme", client: tls.Client()}
	g.URL = scheme + "://" + g.Web.String()
	dir := must(os.MkdirTemp("", "gitshelf-gitea"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(tls.TLS.Certificates[0].PrivateKey))})
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tls.Certificate().Raw})
	g.CA = certificate
	ini := fmt.Sprintf(giteaSettings, dir, g.Web.Port, g.SSH.Port, scheme) + strings.Join(settings, "\n")
	owner := handOver(t, dir, map[string][]byte{
		"app.ini": []byte(ini), "cert.pem": certificate, "key.pem": key, "host.pem": key,
	})
	// A copy, since its user may be unable to enter the folder that it is in. Another process
	// writes it, or a parallel test's fork could hold it open and fail its start with ETXTBSY.
	program := filepath.Join(dir, "gitea")
	if output, err := exec.Command("install", "-m", "755", installed, program).CombinedOutput(); err != nil {
		t.Fatalf("copy gitea: %v\n%s", err, output)
	}
	g.command = func(args ...string) *exec.Cmd {
		c := exec.Command(program, append([]string{"--work-path", dir, "--config", dir + "/app.ini"}, args...)...)
		c.Dir, c.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=git"}
		c.SysProcAttr = &syscall.SysProcAttr{Credential: owner, Setpgid: true}
		return c
	}
	g.run(t, "migrate")
	g.AddUser(t, g.user)
	g.serve(t, g.command("web"))
	return g
}

func (g *Server) run(t testing.TB, args ...string) {
	if output, err := g.command(args...).CombinedOutput(); err != nil {
		t.Fatalf("gitea %s: %v\n%s", args[0], err, output)
	}
}

// AddUser returns the server as a new user calls it.
func (g *Server) AddUser(t testing.TB, name string) *Server {
	g.run(t, "admin", "user", "create", "--username", name, "--password", g.Password, "--email", name+"@example.com", "--must-change-password=false")
	as := *g
	as.user = name
	return &as
}

// handOver writes files into dir, and returns whom to run as if not ourselves.
func handOver(t testing.TB, dir string, files map[string][]byte) (owner *syscall.Credential) {
	uid := os.Getuid()
	if uid == 0 {
		uid, owner = unprivileged, &syscall.Credential{Uid: unprivileged, Gid: unprivileged}
	}
	err := os.Chown(dir, uid, -1)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600), os.Chown(filepath.Join(dir, name), uid, -1))
	}
	if err != nil {
		t.Fatal(err)
	}
	return owner
}

func (g *Server) serve(t testing.TB, server *exec.Cmd) {
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer func() { _ = log.Close() }()
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	g.PID = server.Process.Pid
	t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
		if t.Failed() {
			t.Logf("Gitea's log:\n%s", must(os.ReadFile(log.Name())))
		}
	})
	testbed.Eventually(t, "Gitea answers", func() bool {
		response, err := g.client.Get(g.URL + "/api/healthz")
		return err == nil && response.Body.Close() == nil
	})
}

// Call returns the body of an API call that must succeed.
func (g *Server) Call(t testing.TB, method, path, body string) []byte {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, g.URL+"/api/v1"+path, strings.NewReader(body)))
	request.SetBasicAuth(g.user, g.Password)
	request.Header.Set("Content-Type", "application/json")
	response, err := g.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer := must(io.ReadAll(response.Body))
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %d %s", method, path, response.StatusCode, answer)
	}
	return answer
}

// Created is what the tests need of a new token or deploy key.
type Created struct {
	ID   int
	SHA1 string
}

// Create posts to the API.
func (g *Server) Create(t testing.TB, path, body string) (made Created) {
	t.Helper()
	if err := json.NewDecoder(bytes.NewReader(g.Call(t, http.MethodPost, path, body))).Decode(&made); err != nil {
		t.Fatal(err)
	}
	return made
}

// NewToken returns one with which acme can push.
func (g *Server) NewToken(t testing.TB) Created {
	return g.Create(t, "/users/acme/tokens", fmt.Sprintf(`{"name": %q, "scopes": ["write:repository"]}`, rand.Text()))
}
