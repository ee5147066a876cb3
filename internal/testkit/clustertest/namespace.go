package clustertest

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// Namespace lasts as long as the test that made it.
type Namespace struct {
	Name      string
	cluster   *Cluster
	explained sync.Once
}

// Namespace makes one whose name starts with prefix, and whose pods must meet the restricted
// standard. If the test fails, it prints the pods' logs and the events.
func (c *Cluster) Namespace(t testing.TB, prefix string) *Namespace {
	t.Helper()
	n := &Namespace{Name: prefix + "-" + strings.ToLower(rand.Text()[:5]), cluster: c}
	c.Kubectl(t, "create", "namespace", n.Name)
	t.Cleanup(func() {
		n.explainFailure(t)
		// A cluster that outlives the tests must be left clean, before its operator goes.
		c.Kubectl(t, "delete", "namespace", n.Name, "--ignore-not-found", fmt.Sprint("--wait=", c.script == ""), "--timeout", patience.String())
	})
	n.Kubectl(t, "label", "namespace", n.Name, "pod-security.kubernetes.io/enforce=restricted")
	Eventually(t, "pods can be made", func() error {
		_, err := n.Try("get", "serviceaccount", "default")
		return err
	})
	return n
}

// Command returns a kubectl or helm command in the namespace.
func (n *Namespace) Command(program string, args ...string) *exec.Cmd {
	return n.cluster.Command(program, append([]string{"--namespace", n.Name}, args...)...)
}

// Kubectl runs kubectl, which must succeed, and returns its stdout.
func (n *Namespace) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return Must(t, n.Command("kubectl", args...))
}

// Try is Kubectl for a command that may fail.
func (n *Namespace) Try(args ...string) (string, error) { return Output(n.Command("kubectl", args...)) }

// Apply applies YAML, which must be accepted.
func (n *Namespace) Apply(t testing.TB, yaml string) {
	t.Helper()
	apply := n.Command("kubectl", "apply", "--filename", "-")
	apply.Stdin = strings.NewReader(yaml)
	Must(t, apply)
}

// Secret returns one value of a Secret.
func (n *Namespace) Secret(t testing.TB, name, key string) string {
	t.Helper()
	return n.Kubectl(t, "get", "secret", name, "--output", fmt.Sprintf("go-template={{index .data %q | base64decode}}", key))
}

func (n *Namespace) explainFailure(t testing.TB) {
	if !t.Failed() {
		return
	}
	n.explained.Do(func() {
		commands := [][]string{{"get", "pods", "--output", "wide"}, {"events"}}
		pods, _ := n.Try("get", "pods", "--output", "name")
		for pod := range strings.FieldsSeq(pods) {
			commands = append(commands, []string{"logs", pod, "--all-containers", "--prefix", "--ignore-errors", "--tail", "40", "--request-timeout", "10s"})
		}
		for _, args := range commands {
			said, _ := n.Command("kubectl", args...).CombinedOutput()
			t.Logf("%s %s in %s:\n%s", args[0], strings.Join(args[1:min(2, len(args))], ""), n.Name, said)
		}
	})
}
