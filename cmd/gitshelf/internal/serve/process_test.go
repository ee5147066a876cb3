package serve

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// roleVariable makes the test binary act as one of roles.
const roleVariable = "SERVE_TEST_ROLE"

var roles = map[string]func() int{
	"serve": func() int {
		if Command().Execute() != nil {
			return 1
		}
		return 0
	},
}

func TestMain(m *testing.M) {
	if role, ok := roles[os.Getenv(roleVariable)]; ok {
		os.Exit(role())
	}
	os.Exit(m.Run())
}

// command runs a program with none of the machine's settings.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	home := t.TempDir()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_GLOBAL=" + filepath.Join(home, "gitconfig"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GORACE=atexit_sleep_ms=0", roleVariable + "=serve",
	}
	return cmd
}

func serveCommand(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, os.Args[0], append([]string{"--data", dir, "--listen", "127.0.0.1:0"}, args...)...)
}

// process is a running `gitshelf serve`.
type process struct {
	*exec.Cmd
	url, token, welcome, logFile string
}

func start(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: serveCommand(t, dir, args...), logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.logFile)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	p.Stderr = log
	stdout, err := p.StdoutPipe()
	if err := errors.Join(err, p.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Wait() }) // the test's context has killed it
	for lines := bufio.NewScanner(stdout); !strings.Contains(p.welcome, " events "); p.welcome += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatalf("the server did not start: %s", read(t, p.logFile))
		}
	}
	p.url, p.token = read(t, filepath.Join(dir, "server.url")), read(t, filepath.Join(dir, "admin.token"))
	return p
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// drain sends the first signal and waits until the server has heard it.
func (p *process) drain(t *testing.T) {
	t.Helper()
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the server drains", func() bool { return strings.Contains(read(t, p.logFile), "draining") })
}

func (p *process) expectExit(t *testing.T, code int) {
	t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != code {
		t.Fatalf("ended with %v, want code %d:\n%s", err, code, read(t, p.logFile))
	}
}

func (p *process) request(t *testing.T, method, path string, body io.Reader) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, p.url+path, body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+p.token)
	return request
}

// api makes a call as the admin, which must succeed.
func (p *process) api(t *testing.T, method, path, body string) string {
	t.Helper()
	response, err := http.DefaultClient.Do(p.request(t, method, "/api/v1"+path, strings.NewReader(body)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		t.Fatalf("%s %s: %d %s, %v", method, path, response.StatusCode, answer, err)
	}
	return string(answer)
}
