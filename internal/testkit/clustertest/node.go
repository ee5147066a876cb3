package clustertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// ServerNode has the server's volume, on the cluster that test/cluster starts.
// Its other node is node2.
const ServerNode = "node1"

// NeedNodes skips a test that handles nodes or their network, unless test/cluster made them.
func (c *Cluster) NeedNodes(t testing.TB) {
	t.Helper()
	if c.script == "" {
		testbed.Skip(t, "this needs the nodes of test/cluster, so unset GITSHELF_TEST_KUBECONFIG")
	}
}

// OnNode returns a command that sees a node's own /var/lib, processes and network.
func (c *Cluster) OnNode(t testing.TB, node string, command ...string) *exec.Cmd {
	t.Helper()
	c.NeedNodes(t)
	return c.Command(c.script, append([]string{"node", node}, command...)...)
}

// Cut takes a node off the network, with its pods still running. The cluster
// notices after about 20 seconds. join brings it back, as the test's end does.
func (c *Cluster) Cut(t testing.TB, node string) (join func()) {
	t.Helper()
	c.NeedNodes(t)
	Must(t, c.Command(c.script, "cut", node))
	join = sync.OnceFunc(func() {
		Must(t, c.Command(c.script, "join", node))
		Eventually(t, node+" is back", func() error {
			state, err := Output(c.Command("kubectl", "get", "node", node, "--output",
				`jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints[*].key}`))
			if err == nil && state != "True" {
				err = fmt.Errorf("its readiness and taints are %q", state)
			}
			return err
		})
	})
	t.Cleanup(join)
	return join
}

const volume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: %[1]s, name: %[2]s}
  local: {path: %[3]s}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[4]s]}]
`

// provision stands in for a storage class. The folder is root's, as on a new disk.
func (n *Namespace) provision(t testing.TB, claim string) {
	t.Helper()
	dir := "/var/lib/volumes/" + n.Name
	Must(t, n.cluster.OnNode(t, ServerNode, "mkdir", "-p", dir))
	apply := n.cluster.Command("kubectl", "apply", "--filename", "-")
	apply.Stdin = strings.NewReader(fmt.Sprintf(volume, n.Name, claim, dir, ServerNode))
	Must(t, apply)
}

// Define installs the CRDs that test/cluster/install has under that name. They stay.
func (c *Cluster) Define(t testing.TB, name string) {
	t.Helper()
	c.NeedNodes(t)
	folder := filepath.Join(os.Getenv("KUBE_TOOLS"), "crds", name) + "/"
	c.Kubectl(t, "apply", "--server-side", "--filename", folder)
	c.Kubectl(t, "wait", "crds", "--all", "--for", "condition=Established")
}
