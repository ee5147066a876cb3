package sandboxtest

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/dockertest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func startServer(t testing.TB) *testbed.Server { return testbed.Start(t, testbed.Options{}) }

// local needs only git. It serves the tests of what confinement does not change.
var local = Target{Executor: "local", Isolation: workspace.IsolationNone, StartServer: startServer, StartForge: forgetest.Start, Vanish: killFirstProcess}

// confined is the local executor as it is by default.
func confined(t testing.TB) Target {
	testbed.Need(t, "bwrap")
	target := local
	target.Isolation = ""
	return target
}

func killFirstProcess(t *testing.T, options workspace.Options, name string) {
	text, err := os.ReadFile(filepath.Join(options.StateDir, "sandboxes", name, "box", "first.pid"))
	pid, _ := strconv.Atoi(string(text))
	if err != nil || pid <= 1 {
		t.Fatalf("the first process is %q: %v", text, err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}

func TestContract_local(t *testing.T) {
	t.Parallel()
	Run(t, confined(t))
}

func TestContract_localUnconfined(t *testing.T) {
	t.Parallel()
	Run(t, local)
}

func TestContract_docker(t *testing.T) {
	testbed.Slow(t)
	engine := dockertest.Start(t)
	Run(t, Target{
		Executor: "docker", Image: dockertest.Image, StartServer: startServer, StartForge: forgetest.Start,
		Vanish: func(t *testing.T, _ workspace.Options, name string) {
			engine.Docker(t, "kill", engine.Docker(t, "ps", "--quiet", "--filter", "label=gitshelf.dev/sandbox="+name))
		},
	})
}
