// Package dockertest runs a real Docker engine for one test, with an image made
// from this machine's own programs.
package dockertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Engine is a dockerd in namespaces of its own, so that its bridge, firewall
// rules and mounts stay off the machine. Its containers reach no network.
type Engine struct {
	// Host is the value for DOCKER_HOST.
	Host string
	t    testing.TB
}

// Start runs an engine that has Image, until the test ends. It points
// DOCKER_HOST at it, so the test cannot be parallel, though its subtests can.
func Start(t *testing.T) *Engine {
	t.Helper()
	if runtime.GOOS != "linux" || os.Getuid() != 0 {
		testbed.Skip(t, "a Docker engine needs root on Linux")
	}
	for _, program := range []string{"dockerd", "docker", "unshare", "git-lfs"} {
		testbed.Need(t, program)
	}
	testbed.Slow(t)
	// Not t.TempDir, whose path can be too long for a socket.
	dir, err := os.MkdirTemp("", "dockerd")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	// Tests also use the engine as a user who is not root.
	check(t, os.Chmod(dir, 0o755))
	socket := filepath.Join(dir, "docker.sock")
	e := &Engine{Host: "unix://" + socket, t: t}
	t.Setenv("DOCKER_HOST", e.Host)
	t.Setenv("DOCKER_CONTEXT", "")
	t.Setenv("DOCKER_CONFIG", filepath.Join(dir, "client"))
	e.run(dir)
	e.importImage()
	return e
}

// isolate gives dockerd its own copy of each folder that it or containerd
// writes to whatever its flags say.
const isolate = `mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /opt && mount -t tmpfs tmpfs "$1/data" &&
exec dockerd --config-file "$1/daemon.json" --data-root "$1/data" --host "unix://$1/docker.sock"`

func (e *Engine) run(dir string) {
	t := e.t
	check(t, os.Mkdir(filepath.Join(dir, "data"), 0o700))
	config := "{}"
	if version, _ := exec.Command("dockerd", "--version").Output(); strings.Contains(string(version), "version 20.") {
		// That version would write its key under /etc.
		config = `{"deprecated-key-path": "/run/key.json"}`
	}
	check(t, os.WriteFile(filepath.Join(dir, "daemon.json"), []byte(config), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	defer func() { _ = log.Close() }()

	daemon := exec.Command("unshare", "--net", "--mount", "sh", "-c", isolate, "sh", dir)
	daemon.Stdout, daemon.Stderr = log, log
	check(t, daemon.Start())
	ended := make(chan struct{})
	go func() { _ = daemon.Wait(); close(ended) }()
	t.Cleanup(func() {
		if containers, _ := exec.Command("docker", "ps", "--all", "--quiet").Output(); len(containers) > 0 {
			_ = exec.Command("docker", append([]string{"rm", "--force"}, strings.Fields(string(containers))...)...).Run()
		}
		_ = daemon.Process.Signal(syscall.SIGTERM)
		<-ended
	})
	testbed.Eventually(t, "the engine starts", func() bool {
		select {
		case <-ended:
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("dockerd ended at once:\n%s", said)
		default:
		}
		return exec.Command("docker", "version").Run() == nil
	})
}

// Docker runs the docker command, which must succeed, and returns its output.
func (e *Engine) Docker(t testing.TB, args ...string) string {
	t.Helper()
	output, err := exec.Command("docker", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
