package kubernetes

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/rounds"
)

// kubeletPeriod is how often a kubelet looks for containers that started or ended.
const kubeletPeriod = time.Second

// BenchmarkReady times a start on one node, from kubectl create to the condition Ready.
func BenchmarkReady(b *testing.B) {
	m := install(b).newTeam(b)
	node := m.kubectl("get", "nodes", "--selector", "!node-role.kubernetes.io/control-plane", "--output", "jsonpath={.items[0].metadata.name}")
	m.addRepo()
	large, copies := m.forge.LargeRepo("acme/large"), 0
	m.addRepoNamed("large", large)

	pod := func(withToken bool) func() time.Duration {
		const spec = `{apiVersion: v1, kind: Pod, metadata: {name: bench}, spec: {nodeSelector: {kubernetes.io/hostname: %s},
  automountServiceAccountToken: %t, %s, containers: [{name: idle, image: %q, command: [gitshelf-sandbox, idle], %s}]}}`
		return func() time.Duration {
			return m.timeStart("pod", fmt.Sprintf(spec, node, withToken, restrictedPod, m.cluster.Image, restrictedContainer))
		}
	}
	sandbox := func(repo string) time.Duration {
		return m.timeStart("sandbox.gitshelf.dev", m.sandbox("bench", "slots: [{name: app, repo: "+repo+"}], branch: work", onNode(node)))
	}
	cold := func() time.Duration {
		copies++
		name := fmt.Sprint("cold-", copies)
		m.addRepoNamed(name, m.forge.RepoOf("acme/"+name, large.Dir))
		return sandbox(name)
	}
	rounds.Compare(b,
		rounds.Work{Name: "a bare pod", Run: pod(false)},
		rounds.Work{Name: "… with a token, as by default", Run: pod(true)},
		rounds.Work{Name: "a Sandbox, warm, of one file", Run: func() time.Duration { return sandbox("app") }},
		rounds.Work{Name: "… warm, of the large repository", Run: func() time.Duration { return sandbox("large") }},
		rounds.Work{Name: "… cold, of the large repository", Run: cold},
		rounds.Work{Name: "binding a warm pod, until /project", Run: m.timeBinding})
}

// timeBinding runs from kubectl create until a command that waits in a warm pod has the shelf.
func (m *team) timeBinding() time.Duration {
	m.Apply(m.t, m.ownPod("warm", "[gitshelf-sandbox, enter, sh, -c, 'test -f /project/MANIFEST.md && date +%s%N; exec gitshelf-sandbox idle']"))
	m.kubectl("wait", "pod/warm", "--for", "condition=Ready", "--timeout", "5m")
	defer m.kubectl("delete", "sandbox.gitshelf.dev", "warm")
	create := m.Command("kubectl", "create", "--validate=false", "--filename", "-")
	create.Stdin = strings.NewReader(m.binding("warm", "name: warm"))
	began := time.Now()
	clustertest.Must(m.t, create)
	time.Sleep(2 * kubeletPeriod) // so that no kubectl competes with it
	m.awaitPhase("warm", "Ready")
	return time.Unix(0, expect.Value(strconv.ParseInt(m.kubectl("logs", "warm", "--container", "agent"), 10, 64))(m.t)).Sub(began)
}

func (m *team) addRepoNamed(name string, upstream *forgetest.Repo) {
	m.Apply(m.t, manifest("Repo", name, fmt.Sprintf("url: %q, secretRef: {name: flux}", upstream.URL)))
	m.kubectl("wait", "repo/"+name, "--for", "condition=Ready", "--timeout", "5m")
}

// timeStart creates the object named bench, and deletes it again.
func (m *team) timeStart(kind, yaml string) time.Duration {
	// The last deletion ended in step with the kubelet, which a user's start is not.
	time.Sleep(rand.N(kubeletPeriod))
	create := m.Command("kubectl", "create", "--validate=false", "--filename", "-")
	create.Stdin = strings.NewReader(yaml)
	defer m.kubectl("delete", kind, "bench")
	return rounds.Time(func() {
		clustertest.Must(m.t, create)
		m.kubectl("wait", kind+"/bench", "--for", "condition=Ready", "--timeout", "5m")
	})
}
