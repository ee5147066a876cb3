package serve

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func expectRefusal(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
		t.Errorf("got %v, want a refusal with %q:\n%s", err, want, output)
	}
}

func TestServe_startsStopsAndKeepsProjects(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir, "--project", "acme/app", "--project", "acme/web", "--log-format", "json")
	if listed := p.api(t, "GET", "/projects", ""); !strings.Contains(listed, p.url+"/acme/app.git") || !strings.Contains(listed, "acme/web") {
		t.Errorf("projects: %s", listed)
	}
	p.api(t, "POST", "/projects", `{"name": "acme/code", "kind": "plain"}`)
	p.drain(t)
	p.expectExit(t, 0)

	log := read(t, p.logFile)
	if !strings.Contains(p.welcome, p.url) || strings.Contains(p.welcome+log, p.token) {
		t.Errorf("want the URL and not the token in:\n%s%s", p.welcome, log)
	}
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "server.url")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("server.url after the stop: %v", err)
	}

	p = start(t, dir, "--project", "acme/code")
	if project := p.api(t, "GET", "/projects/acme/code", ""); !strings.Contains(project, `"plain"`) {
		t.Errorf("project: %s", project)
	}
	p.api(t, "DELETE", "/projects/acme/app", "")
	p.drain(t)
	p.expectExit(t, 0)

	if p = start(t, dir); strings.Contains(p.welcome, "project create") || !strings.Contains(p.welcome, "clone acme/code ") {
		t.Errorf("want a project that the server has in:\n%s", p.welcome)
	}
}

func TestServe_folderIsLockedUntilTheServerDies(t *testing.T) {
	dir := t.TempDir()
	first := start(t, dir)
	expectRefusal(t, serveCommand(t, dir), "in use by another server")
	expectRefusal(t, serveCommand(t, t.TempDir(), "--listen", strings.TrimPrefix(first.url, "http://")), "another port with --listen")
	if got := read(t, filepath.Join(dir, "server.url")); got != first.url {
		t.Errorf("the refused server changed server.url to %s", got)
	}
	if err := first.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	first.expectExit(t, -1)
	start(t, dir).api(t, "GET", "/whoami", "")
}

func TestServe_refusesBeforeWriting(t *testing.T) {
	for want, args := range map[string][]string{
		"--behind-proxy": {"--listen", ":0"},
		"HOST:PORT":      {"--listen", "7420"},
		"pass both":      {"--tls-cert", "tls.crt"},
		"absent.crt":     {"--tls-cert", "absent.crt", "--tls-key", "absent.key"},
		"public URL":     {"--public-url", "git.example.com"},
		"such as 5MiB":   {"--max-blob-size", "large"},
		"above zero":     {"--token-rate", "0"},
		"text or json":   {"--log-format", "xml"},
	} {
		t.Run(want, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "data")
			expectRefusal(t, serveCommand(t, dir, args...), want)
			if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the data folder: %v", err)
			}
		})
	}
}

func TestResolve_plainHTTPOnlyWhereItIsSafe(t *testing.T) {
	for _, test := range []struct {
		settings settings
		allowed  bool
	}{
		{settings{listen: "127.0.0.1:7420"}, true},
		{settings{listen: "[::1]:7420"}, true},
		{settings{listen: "localhost:7420"}, true},
		{settings{listen: ":7420"}, false},
		{settings{listen: "0.0.0.0:7420"}, false},
		{settings{listen: "[::]:7420"}, false},
		{settings{listen: "192.0.2.1:7420"}, false},
		{settings{listen: ":7420", behindProxy: true}, true},
		{settings{listen: ":7420", tlsCert: "tls.crt"}, true},
	} {
		if _, err := resolve(&test.settings); (err == nil) != test.allowed {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
