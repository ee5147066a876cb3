package kubernetes

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/backendtest"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// kill ends a part's pods with next to no grace.
func (m *team) kill(component string) {
	m.release.Kubectl(m.t, "delete", "pods", "--selector", "app.kubernetes.io/component="+component, "--grace-period", "0", "--force")
}

func killedPartsRecover(m *team) {
	m.cluster.NeedNodes(m.t)
	const node = "node2"
	// Its Repo goes while no agent runs.
	absent := m.newTeam(m.t)
	absent.addRepo()
	absent.start("brief", withApp, onNode(node))
	absent.kubectl("delete", "sandbox.gitshelf.dev", "brief")

	// This one is told to stop just as the server goes.
	leaving := m.newTeam(m.t)
	leaving.start("leaving")
	leaving.sh("leaving", "echo draft > /project/memory/draft.md")
	pod := leaving.pod("leaving")

	m.addRepo()
	m.await("repo/app", conditionField("Ready", "message"), "2 reached it")
	release := m.app.Hold()
	defer release()
	m.submit("patient", withApp, onNode(node))
	testbed.Eventually(m.t, "the clone begins", func() bool { return m.app.Waiting() > 0 })
	m.release.Kubectl(m.t, "patch", "daemonset", "gitshelf-cache", "--patch", `{"spec": {"template": {"spec": {"nodeSelector": {"no": "node"}}}}}`)
	m.kill("cache")
	m.release.Kubectl(m.t, "wait", "pods", "--selector", "app.kubernetes.io/component=cache", "--for", "delete", "--timeout", "5m")
	absent.kubectl("delete", "repo", "app")
	m.equal("the copy while no agent runs", fmt.Sprint(absent.holds(node)), "true")
	m.kill("operator")
	m.kill("server")
	leaving.kubectl("delete", "pod", pod, "--wait=false")
	release()
	m.release.Kubectl(m.t, "patch", "daemonset", "gitshelf-cache", "--patch", `{"spec": {"template": {"spec": {"nodeSelector": {"no": null}}}}}`)

	m.release.Await(m.t)
	testbed.Eventually(m.t, "the orphan is evicted", func() bool { return !absent.holds(node) })
	m.awaitPhase("patient", "Ready")
	m.sh("patient", "git -C app/work fsck --no-progress; git -C app/work fetch -q; "+note("after"))
	testbed.Eventually(m.t, "the journal has it", func() bool { return m.journal() == "ready" })
	leaving.await("sandbox.gitshelf.dev/leaving", ".status.parked", "refs/parked/leaving/")
}

func upgradeKeepsSandboxes(m *team) {
	m.addRepo()
	m.start("steady", withApp)
	m.sh("steady", "echo draft > app/work/draft.txt; "+note("before"))
	pod, token := m.field("sandbox.gitshelf.dev/steady", ".status.podUid"), m.token("steady")

	// A copy that no pod mounts, for the budget to evict.
	idle := m.newTeam(m.t)
	idle.addRepo()
	idle.start("brief", withApp)
	node := idle.field("sandbox.gitshelf.dev/brief", ".status.node")
	idle.kubectl("delete", "sandbox.gitshelf.dev", "brief")
	m.equal("the unused copy within the budget", fmt.Sprint(idle.holds(node)), "true")

	// The same upgrade lets the server run sandboxes, and narrows the chart to these namespaces.
	backend := m.newTeam(m.t)
	backend.prepareBackend()
	m.release.Upgrade(m.t, values+fmt.Sprintf(`
namespaces: [%s, %s, %[3]s]
server: {existingSecret: keys, workspaces: {configMap: workspaces, namespace: %[3]s}}
cache: {budget: 1Ki}`, m.Name, idle.Name, backend.Name))
	m.eventually("the unused copy is evicted", func() error {
		if idle.holds(node) {
			return errors.New("it is there")
		}
		return nil
	})
	backend.serveBackend()
	m.equal("the token", fmt.Sprint(m.accepts(token)), "true")
	m.equal("its pod", m.field("sandbox.gitshelf.dev/steady", ".status.phase} {.status.podUid"), "Ready "+pod)
	m.equal("its work", m.sh("steady", "cat app/work/draft.txt; cd /project; git pull -q; cat memory/before.md"), "draft\n# Note")
	m.sh("steady", note("after"))

	// The new agent takes the cache over.
	fresh := m.app.Commit("main", forgetest.Files{"new.txt": "new"})
	m.eventually("a fetch sees upstream again", func() error {
		if got := m.sh("steady", "cd app/work; git fetch -q; git rev-parse origin/main"); got != fresh {
			return fmt.Errorf("got %s", got)
		}
		return nil
	})
	m.equal("clones", fmt.Sprint(m.app.Clones()), "1")
}

// prepareBackend gives the chart's namespace the server's definitions, and the team's their credentials.
func (m *team) prepareBackend() {
	admin := m.user(backendtest.Definitions("kubernetes", m.cluster.Image, m.forge), backendtest.Variables(m.forge)...)
	admin.run("up")
	m.release.Kubectl(m.t, "create", "configmap", "workspaces", "--from-file", admin.Dir+"/gitshelf.yaml")
}

func (m *team) serveBackend() {
	if _, err := m.server.API.Project(m.t.Context(), backendtest.Project); err != nil {
		m.server.Create(backendtest.Project, gitshelf.KindShelf)
	}
	backendtest.Run(m.t.(*testing.T), m.server, m.forge, func() {})
}

func unreachableNodeLosesItsSandbox(m *team) {
	m.cluster.NeedNodes(m.t)
	m.addRepo()
	// The operator must be able to see it happen.
	m.cluster.Kubectl(m.t, "cordon", "node2")
	if m.release.Kubectl(m.t, "get", "pods", "--selector", "app.kubernetes.io/component=operator", "--output", "jsonpath={..nodeName}") != clustertest.ServerNode {
		m.release.Kubectl(m.t, "delete", "pods", "--selector", "app.kubernetes.io/component=operator")
	}
	m.cluster.Kubectl(m.t, "uncordon", "node2")
	m.start("stranded", withApp, savingOften, "podTemplate: {nodeSelector: {kubernetes.io/hostname: node2}, "+
		"tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]}")
	token, state := m.token("stranded"), m.work("stranded", "first")
	m.awaitSave("stranded")

	join := m.cluster.Cut(m.t, "node2")
	m.awaitPhase("stranded", "Lost")
	m.awaitRevocation(token)
	m.contains(m.awaitLoss("stranded"), "after its last save")
	m.equal("the journal", m.journal(), "ready lost")
	m.kubectl("patch", "sandbox.gitshelf.dev", "stranded", "--type", "merge", "--patch", `{"spec": {"podTemplate": null}}`)
	m.resumesWith("stranded", state)

	node := m.cluster.Kubectl(m.t, "create", "--filename", m.nodeManifest("departed"), "--output", "name")
	m.kubectl("patch", "repo", "app", "--subresource", "status", "--type", "json", "--patch",
		`[{"op": "add", "path": "/status/nodes/-", "value": {"name": "departed", "probed": true, "present": true, "synced": true, "generation": 1}}]`)
	m.cluster.Kubectl(m.t, "delete", node)
	m.eventually("the node that left is dropped, and no other", func() error {
		if nodes := m.field("repo/app", ".status.nodes[*].name"); strings.Contains(nodes, "departed") || len(strings.Fields(nodes)) != 2 {
			return fmt.Errorf("it has %s", nodes)
		}
		return nil
	})
	join()
}

func (m *team) nodeManifest(name string) string {
	folder := testbed.NewRepo(m.t)
	folder.Write("node.yaml", "{apiVersion: v1, kind: Node, metadata: {name: "+name+"}}")
	return folder.Dir + "/node.yaml"
}
