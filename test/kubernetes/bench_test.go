package kubernetes

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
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

	pod := func(initContainers string) func() time.Duration {
		const spec = `{apiVersion: v1, kind: Pod, metadata: {name: bench}, spec: {nodeSelector: {kubernetes.io/hostname: %s},
  automountServiceAccountToken: false, initContainers: [%s], containers: [{name: idle, image: %q, command: [gitshelf-sandbox, idle]}]}}`
		return func() time.Duration {
			return m.timeStart("pod", fmt.Sprintf(spec, node, initContainers, m.cluster.Image))
		}
	}
	sandbox := func(repo string) time.Duration {
		return m.timeStart("sandbox", m.sandbox("bench", "slots: [{name: app, repo: "+repo+"}], branch: work", onNode(node)))
	}
	cold := func() time.Duration {
		copies++
		name := fmt.Sprint("cold-", copies)
		m.addRepoNamed(name, m.forge.RepoOf("acme/"+name, large.Dir))
		return sandbox(name)
	}
	rounds.Compare(b,
		rounds.Work{Name: "a bare pod", Run: pod("")},
		rounds.Work{Name: "… with an empty init container", Run: pod(fmt.Sprintf(`{name: empty, image: %q, command: ["true"]}`, m.cluster.Image))},
		rounds.Work{Name: "a Sandbox, warm, of one file", Run: func() time.Duration { return sandbox("app") }},
		rounds.Work{Name: "… warm, of the large repository", Run: func() time.Duration { return sandbox("large") }},
		rounds.Work{Name: "… cold, of the large repository", Run: cold})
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
