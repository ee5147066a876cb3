package kubernetes

import (
	"fmt"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Each case here ends a sandbox that has unpushed and uncommitted work in its shelf and its slot.

const (
	savingOften = "saveEvery: 2s"
	// savingSeldom leaves the work to the save that a pod makes as it stops.
	savingSeldom = "saveEvery: 1h"

	workState = `for dir in /project/memory /work/app/work; do (cd $dir; git log -1 --format=%s; git stash list --format=%gs; cat draft.md); done`
)

// work leaves work that is named after a word, in both places.
func (m *team) work(name, word string) (state string) {
	m.sh(name, fmt.Sprintf(`for dir in /project/memory /work/app/work; do (cd $dir
		echo '# Note' > %[1]s.md; git add %[1]s.md; git commit -qm %[1]s
		echo '# Aside' > aside.md; git stash push -qu -m %[1]s aside.md; echo %[1]s > draft.md); done`, word))
	return m.sh(name, workState)
}

func (m *team) awaitSave(name string) {
	m.t.Helper()
	done := time.Now()
	testbed.Eventually(m.t, "the work is saved", func() bool {
		saves, err := m.server.API.ListSaves(m.t.Context(), m.project, gitshelf.SaveFilter{Demand: name})
		if err != nil || len(saves) == 0 {
			return false
		}
		// An idle sandbox sends nothing, so give it something.
		_, _ = m.try(name, "date +%N > /work/app/work/tick")
		return saves[len(saves)-1].SavedAt.After(done)
	})
}

// awaitLoss returns what a sandbox whose pod has gone says is missing, and checks that its event and items agree.
func (m *team) awaitLoss(name string) (unsaved string) {
	m.t.Helper()
	var report *gitshelf.SandboxReport
	m.eventually("the loss of "+name+" is reported", func() error {
		for _, event := range m.server.Events(m.project, gitshelf.EventSandboxLost) {
			if event.Sandbox.Name == name {
				report = event.Sandbox
				return nil
			}
		}
		return fmt.Errorf("it is %s", m.field("sandbox.gitshelf.dev/"+name, ".status"))
	})
	m.equal("the status", m.field("sandbox.gitshelf.dev/"+name, ".status.unsaved"), report.Unsaved)
	items, err := m.server.API.ListAttention(m.t.Context(), m.project, client.AttentionFilter{})
	m.check(err)
	var told string
	for _, item := range items {
		if item.Kind == gitshelf.AttentionWorkLost && item.Demand == name {
			told += item.Message
		}
	}
	m.equal("an item tells of a loss", fmt.Sprint(told != ""), fmt.Sprint(report.Unsaved != ""))
	if report.Unsaved != "" {
		m.contains(told, report.Unsaved, report.SavedAt.Format(time.RFC3339))
	}
	return report.Unsaved
}

func (m *team) resumesWith(name, state string) {
	m.t.Helper()
	m.user("executor: kubernetes\n").run("workspace", "resume", name)
	m.equal("the work of "+name, m.sh(name, workState), state)
}

func evictedPodSavesAKeyAndAll(m *team) {
	m.addRepo()
	m.start("evicted", withApp, savingSeldom)
	state := m.work("evicted", "first")
	m.sh("evicted", "echo 'key: "+secrettest.GitHubToken(1)+"' > /project/memory/key.md")
	pod := m.pod("evicted")
	evict := m.Command("kubectl", "create", "--raw", "/api/v1/namespaces/"+m.Name+"/pods/"+pod+"/eviction", "--filename", "-")
	evict.Stdin = strings.NewReader(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod))
	clustertest.Must(m.t, evict)

	m.equal("what is missing", m.awaitLoss("evicted"), "")
	m.equal("what is parked, with a key in it", m.field("sandbox.gitshelf.dev/evicted", ".status.parked"), "")
	m.resumesWith("evicted", state)
	m.sh("evicted", "test -s /project/memory/key.md")

	// kubectl asks nobody, and still destroys nothing.
	m.work("evicted", "second")
	m.kubectl("delete", "sandbox.gitshelf.dev", "evicted")
	clone := m.server.Repo(testbed.AdminToken)
	clone.Git("clone", "--quiet", "--no-local", m.app.Dir, ".")
	recovery := clone.Command("gitshelf", "workspace", "recover", "evicted", "--project", m.project, "--slot", "app")
	recovery.Env = append(recovery.Env, "GITSHELF_URL="+m.server.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	m.contains(clustertest.Must(m.t, recovery), "recovered/evicted")
	m.equal("the recovered file", clone.Git("show", "recovered/evicted:draft.md"), "second")
}

func forcedDeleteKeepsTheLastSave(m *team) {
	m.addRepo()
	m.start("forced", withApp, savingOften)
	state := m.work("forced", "first")
	m.awaitSave("forced")
	m.sh("forced", "echo late > /work/app/work/late.txt")
	m.kubectl("delete", "pod", m.pod("forced"), "--force", "--grace-period", "0")
	unsaved := m.awaitLoss("forced")
	m.resumesWith("forced", state)
	// The kubelet gives it about two seconds, which may or may not do.
	if _, err := m.try("forced", "test -f /work/app/work/late.txt"); err != nil && unsaved == "" {
		m.t.Error("the last file is gone, and nobody was told")
	}
}

// scale returns once a part has that many pods.
func (m *team) scale(component string, replicas int) {
	selector := "app.kubernetes.io/component=" + component
	m.release.Kubectl(m.t, "scale", "deployment,statefulset", "--selector", selector, "--replicas", fmt.Sprint(replicas))
	if replicas == 0 {
		m.release.Kubectl(m.t, "wait", "pods", "--selector", selector, "--for", "delete", "--timeout", "5m")
	}
}

func workOutlastsTheOperatorAndTheServer(m *team) {
	m.cluster.NeedNodes(m.t)
	m.addRepo()
	minted := m.newTeam(m.t)
	minted.useServiceToken(0)
	minted.addRepo()
	m.submit("drained", withApp, savingSeldom, onNode("node2"))
	minted.submit("lapsed", withApp, savingOften, "token: {ttl: 30s}")
	m.start("cut-off", withApp, savingOften)
	m.awaitPhase("drained", "Ready")
	minted.awaitPhase("lapsed", "Ready")

	m.scale("operator", 0)
	m.sh("cut-off", note("unattended"))
	drained, cutOff := m.work("drained", "first"), m.work("cut-off", "first")
	m.cluster.Kubectl(m.t, "drain", "node2", "--pod-selector", "gitshelf.dev/sandbox=drained", "--delete-emptydir-data")
	m.cluster.Kubectl(m.t, "uncordon", "node2")
	m.kubectl("patch", "sandbox.gitshelf.dev", "drained", "--type", "merge", "--patch", `{"spec": {"podTemplate": {"nodeSelector": {"kubernetes.io/hostname": "node1"}}}}`)

	m.eventually("the token has expired", func() error {
		if expiry, err := time.Parse(time.RFC3339, minted.field("sandbox.gitshelf.dev/lapsed", ".status.token.expiresAt")); err != nil || time.Since(expiry) < time.Second {
			return fmt.Errorf("it lasts until %s", expiry)
		}
		return nil
	})
	lapsed := minted.work("lapsed", "first")
	minted.kubectl("delete", "pod", minted.pod("lapsed"))

	m.awaitSave("cut-off")
	m.scale("server", 0)
	m.work("cut-off", "second")
	m.kubectl("delete", "pod", m.pod("cut-off"), "--grace-period", "5")
	m.scale("server", 1)
	m.scale("operator", 1)
	m.release.Await(m.t)

	m.equal("what the drain lost", m.awaitLoss("drained"), "")
	m.resumesWith("drained", drained)
	m.equal("its new node", m.field("sandbox.gitshelf.dev/drained", ".status.node"), "node1")
	m.equal("what was lost with the token", minted.awaitLoss("lapsed"), "")
	minted.resumesWith("lapsed", lapsed)
	m.contains(m.awaitLoss("cut-off"), "after its last save")
	m.resumesWith("cut-off", cutOff)
}

func fullVolumeEvictsAndSaves(m *team) {
	m.cluster.NeedNodes(m.t)
	m.addRepo()
	m.start("full", withApp, savingOften, "podTemplate: {sizeLimit: 20Mi}")
	state := m.work("full", "first")
	m.awaitSave("full")
	m.sh("full", "head -c 30000000 /dev/zero > ~/download")

	m.awaitLoss("full")
	m.contains(m.field("sandbox.gitshelf.dev/full", conditionField("Ready", "message")), "podTemplate.sizeLimit")
	m.resumesWith("full", state)
}
