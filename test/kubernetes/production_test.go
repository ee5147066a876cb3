package kubernetes

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/proxytest"
)

// onItsNode runs a script beside a sandbox's pod, as root.
func (m *team) onItsNode(name, script string) {
	m.t.Helper()
	clustertest.Must(m.t, m.cluster.OnNode(m.t, m.field("sandbox.gitshelf.dev/"+name, ".status.node"), "sh", "-ec", script))
}

func wipedCacheIsRefilled(m *team) {
	m.cluster.NeedNodes(m.t)
	m.addRepo()
	m.start("borrower", withApp)
	m.sh("borrower", "cd app/work; echo mine > mine.txt; git add -A; git commit -qm Mine")

	m.app.SetDown(true)
	m.onItsNode("borrower", fmt.Sprintf("rm -rf %s %s || true; test ! -e %[1]s/HEAD", m.cacheDir(), strings.Replace(m.cacheDir(), "/repos/", "/state/", 1)))
	m.await("sandbox.gitshelf.dev/borrower", conditionField("Ready", "status")+"} {"+conditionField("Ready", "message"), "False its node lost a cache, and cannot clone it again")
	m.app.SetDown(false)
	m.await("events", `.items[?(@.reason=="Refilled")].message`, "cloned it again")
	m.kubectl("wait", "sandbox.gitshelf.dev/borrower", "--for", "condition=Ready")

	fresh := m.app.Commit("main", forgetest.Files{"new.txt": "new"})
	m.equal("its history and upstream's news", m.sh("borrower", "cd app/work; git fsck --no-progress; git log -1 --format=%s; git fetch -q; git rev-parse origin/main"), "Mine\n"+fresh)

	m.onItsNode("borrower", fmt.Sprintf("umount %s/pin; mv %[1]s /var/lib/gitshelf/moved-%s", m.cacheDir(), m.Name))
	m.await("sandbox.gitshelf.dev/borrower", conditionField("Ready", "message"), "was moved or deleted")
}

// fetchNeedsNoSocket stands in for gVisor and Kata, which show a pod the node's sockets and refuse to connect to them.
func fetchNeedsNoSocket(m *team) {
	m.cluster.NeedNodes(m.t)
	m.addRepo()
	library := m.forge.Repo("acme/library")
	m.Apply(m.t, secret("fence", "password", m.forge.ReadToken, "match", m.forge.Host+"/acme/"))
	m.start("walled", withApp, fmt.Sprintf(`reads: ["%s/acme/"], fence: [{match: "%[1]s/acme/", secretRef: {name: fence}}]`, m.forge.Host))
	m.onItsNode("walled", fmt.Sprintf("chmod 0 %s/keepers/*.sock /var/lib/kubelet/pods/%s/volumes/*csi/node/mount/reader.sock", m.cacheDir(), m.field("sandbox.gitshelf.dev/walled", ".status.podUid")))

	fresh := m.app.Commit("main", forgetest.Files{"new.txt": "new"})
	m.equal("origin/main", m.sh("walled", "cd app/work; git fetch -q; git rev-parse origin/main"), fresh)
	m.equal("another repository", m.sh("walled", "git clone -q "+library.URL+" /tmp/library; cat /tmp/library/README.md"), "acme/library")
}

func deadlineAndTimeToLive(m *team) {
	m.submit("overdue", "deadline: 20s", savingSeldom, `command: [sh, -c, "echo draft > /project/memory/draft.md; sleep 600"]`)
	m.start("brief", `command: [sh, -c, "echo draft > /project/memory/draft.md; exit 7"]`, "ttlAfterFinished: 1h")
	m.await("sandbox.gitshelf.dev/brief", ".status.exitCode", "7")
	m.contains(m.user("executor: kubernetes\n").run("workspace", "list"), "exit 7")
	m.kubectl("patch", "sandbox.gitshelf.dev", "brief", "--type", "merge", "--patch", `{"spec": {"ttlAfterFinished": "1s"}}`)
	m.kubectl("wait", "sandbox.gitshelf.dev/brief", "--for", "delete", "--timeout", "5m")

	m.equal("what the deadline lost", m.awaitLoss("overdue"), "")
	m.contains(m.field("sandbox.gitshelf.dev/overdue", conditionField("Ready", "message")), "deadline")
	m.equal("its exit code", m.field("sandbox.gitshelf.dev/overdue", ".status.exitCode"), "")
	m.contains(m.field("sandbox.gitshelf.dev/overdue", ".status.parked"), "refs/parked/overdue/")
	m.contains(m.field("sandbox.gitshelf.dev/overdue", ".status.finishedAt"), "Z")
}

func appliedSandboxIsPublished(m *team) {
	m.addRepo()
	proxy := proxytest.Start(m.t, m.cluster.Host)
	m.Apply(m.t, secret("flux-push", "username", "git", "password", m.forge.WriteToken)+secret("proxy", "url", proxy.URL))
	m.start("applied", "branch: work, slots: [{name: app, repo: app, push: {secretRef: {name: flux-push}, squash: true}}]")
	m.contains(m.sh("applied", "cd app/work; echo a > a; git add a; git commit -qm Work; git push || true"), "its Sandbox does not give the slot app push: {agent: true}")

	// With no gitshelf.yaml, and only kubectl's own namespace.
	user := m.user("")
	user.Write("kubeconfig", m.kubectl("config", "view", "--flatten"))
	user.Env = append(user.Env, "GITSHELF_NAMESPACE=", "KUBECONFIG="+user.Dir+"/kubeconfig")
	user.Shell("kubectl config set-context --current --namespace " + m.Name)
	user.run("workspace", "push", "applied")
	m.equal("upstream's branch", m.app.Git("log", "-1", "--format=%s", "work"), "Work")
	m.contains(strings.Join(proxy.Requests(m.t), "\n"), "CONNECT "+m.forge.Host)
	m.contains(user.refused("workspace", "delete", "applied"), "set GITSHELF_NAMESPACE")
}

var metricName = regexp.MustCompile(`\bgitshelf_[a-z_]+`)

// metricsMatchTheAlerts scrapes the real pods for every metric that the rules and the dashboard name.
func metricsMatchTheAlerts(m *team) {
	m.cluster.NeedNodes(m.t)
	m.useServiceToken(0)
	m.addRepo()
	m.start("counted", withApp)
	wanted := append(metricName.FindAllString(m.shipped("deploy/chart/files/alerts.yaml")+m.shipped("deploy/chart/files/dashboard.json"), -1),
		fmt.Sprintf(`gitshelf_sandboxes{phase="Ready",sandbox_namespace=%q} 1`, m.Name), fmt.Sprintf(`gitshelf_cache_stale{repo="app",sandbox_namespace=%q} 0`, m.Name))
	m.eventually("each is exported", func() error {
		scraped := "\n"
		for address := range strings.FieldsSeq(m.release.Kubectl(m.t, "get", "pods", "--selector", "app.kubernetes.io/component in (operator, cache)", "--output", "jsonpath={..podIP}")) {
			answer, err := http.Get("http://" + address + ":8080/metrics")
			m.check(err)
			scraped += string(expect.Value(io.ReadAll(answer.Body))(m.t))
			m.check(answer.Body.Close())
		}
		for _, name := range wanted {
			if !regexp.MustCompile(`\n` + regexp.QuoteMeta(name) + `[ {\n]`).MatchString(scraped) {
				return fmt.Errorf("there is no %s", name)
			}
		}
		return nil
	})
}
