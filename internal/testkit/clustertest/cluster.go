// Package clustertest drives the Kubernetes cluster that test/cluster/with
// provides, through kubectl and helm.
package clustertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// patience only ends a hang.
const patience = 5 * time.Minute

// Cluster is shared by all tests, which keep apart in namespaces.
type Cluster struct {
	Kubeconfig string
	// Image is deploy/Dockerfile with this checkout's programs.
	Image string
	// Host is the address at which pods reach a server that the test starts.
	Host string
	// script is test/cluster/cluster, or empty on a contributor's own cluster.
	script string
}

// Use returns the cluster, or skips the test. It never takes the user's
// ordinary kubeconfig.
func Use(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{
		Kubeconfig: os.Getenv("GITSHELF_TEST_KUBECONFIG"),
		Image:      os.Getenv("GITSHELF_TEST_IMAGE"),
		Host:       os.Getenv("GITSHELF_TEST_HOST"),
		script:     os.Getenv("GITSHELF_TEST_CLUSTER"),
	}
	if c.Kubeconfig == "" || c.Image == "" || c.Host == "" {
		testbed.Skip(t, "this needs a cluster: run it under test/cluster/with")
	}
	testbed.Need(t, "kubectl")
	testbed.Need(t, "helm")
	return c
}

// Path returns the path of a file of the repository, such as deploy/chart.
func Path(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", name)
}

// Command returns a command whose KUBECONFIG is the cluster's.
func (c *Cluster) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig)
	return cmd
}

// Kubectl runs kubectl, which must succeed, and returns its stdout.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return Must(t, c.Command("kubectl", args...))
}

// Output runs a command and returns its trimmed stdout. An error holds all
// that it printed.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

// Must is Output for a command that must succeed.
func Must(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	stdout, err := Output(cmd)
	check(t, err)
	return stdout
}

// Eventually tries until there is no error, and shows the last if it gives up.
// It pauses long enough for try to run kubectl.
func Eventually(t testing.TB, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(500 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
