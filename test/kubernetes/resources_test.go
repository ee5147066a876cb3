package kubernetes

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func tokenOutlivesItsFirstSecret(m *team) {
	m.useServiceToken(48 * time.Hour)
	m.start("short", "token: {ttl: 24s}")
	m.contains(m.field("sandbox.gitshelf.dev/short", conditionField("ServiceTokenExpiring", "message")), "expires at", "gitshelf service-token create acme")
	first := m.token("short")
	m.sh("short", note("early"))
	m.equal("its user, capabilities and service account",
		m.sh("short", "id -u; grep CapBnd /proc/self/status; test ! -e /var/run/secrets"), "1000\nCapBnd:\t0000000000000000")

	other := m.server.Create(m.project+"-other", gitshelf.KindShelf).Name
	output, _ := m.try("short", "cd /project; git ls-remote "+m.release.InClusterURL+"/"+other+".git || true")
	m.contains(output, "403")

	m.awaitRevocation(first)
	m.sh("short", note("late"))
	m.equal("grants", fmt.Sprint(len(m.server.Events(m.project, gitshelf.EventTokenCreated))), "1")

	last := m.token("short")
	m.kubectl("delete", "sandbox.gitshelf.dev", "short")
	m.equal("the token after the deletion", fmt.Sprint(m.accepts(last)), "false")
	m.equal("the journal", m.journal(), "ready deleted")
}

func coldNodeClonesOnce(m *team) {
	m.addRepo()
	m.await("repo/app", conditionField("Ready", "message"), "0 hold it")
	m.equal("clones for the probes", fmt.Sprint(m.app.Clones()), "0")

	// The node that the scheduler would not pick by itself, as it has the chart's pods.
	m.submit("one", withApp, onNode(clustertest.ServerNode))
	m.start("two", withApp, onNode(clustertest.ServerNode))
	m.awaitPhase("one", "Ready")
	m.start("three", withApp)
	m.equal("the next sandbox's node", m.field("sandbox.gitshelf.dev/three", ".status.node"), clustertest.ServerNode)
	m.equal("the nodes with a copy", m.field("repo/app", ".status.nodes[?(@.present==true)].name"), clustertest.ServerNode)
	m.equal("clones", fmt.Sprint(m.app.Clones()), "1")

	// Fetches that bring no news are no API writes.
	version := m.field("repo/app", ".metadata.resourceVersion") + " " + m.field("sandbox.gitshelf.dev/three", ".metadata.resourceVersion")
	fresh := m.app.Commit("main", forgetest.Files{"new.txt": "new"})
	m.equal("origin/main", m.sh("three", "cd app/work; git fetch -q; git rev-parse origin/main"), fresh)
	m.sh("one", "cd app/work; git fetch -q")
	m.equal("the versions", m.field("repo/app", ".metadata.resourceVersion")+" "+m.field("sandbox.gitshelf.dev/three", ".metadata.resourceVersion"), version)

	m.app.SetDown(true)
	m.contains(m.sh("three", "cd app/work; git fetch"), "warning", "503")
	m.await("sandbox.gitshelf.dev/three", conditionField("Stale", "message"), "503")
	m.equal("its phase", m.field("sandbox.gitshelf.dev/three", ".status.phase"), "Ready")
	m.app.SetDown(false)
	m.sh("three", "cd app/work; git fetch -q")
	m.await("sandbox.gitshelf.dev/three", conditionField("Stale", "status"), "False")
}

func publisherAloneHoldsTheKeys(m *team) {
	key := forgetest.NewKey(m.t)
	m.addRepo()
	entry := `{"match": "%s/%s/", "signer": {"name": "Acme Bot", "email": "bot@acme.example"}}`
	for _, folder := range []string{"acme", "other"} {
		m.Apply(m.t, secret("push-"+folder, "password", m.forge.WriteToken, "sign.identity", string(key.Private), "entry.json", fmt.Sprintf(entry, m.forge.Host, folder)))
	}
	m.start("signed", "branch: work, slots: [{name: app, repo: app, push: {secretRef: {name: push-acme}, sign: true}}, "+
		"{name: stray, repo: app, push: {secretRef: {name: push-other}}}]")
	m.sh("signed", "for slot in app stray; do git -C $slot/work commit -q --allow-empty -m Work; done")

	user := m.user("executor: kubernetes\n")
	m.contains(user.refused("workspace", "push", "signed", "--slot", "stray"), "push-other is only for")
	user.run("workspace", "push", "signed", "--slot", "app")
	user.Write("signers", "bot@acme.example "+string(key.Public))
	m.app.Git("-c", "gpg.ssh.allowedSignersFile="+user.Dir+"/signers", "verify-commit", "work")

	// A process or a file may go between the listing and the read, as a routine save's do.
	seen := m.sh("signed", `env; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ /proc/mounts 2>/dev/null || true
		find /var/run/ /var/lib/gitshelf /work /project /repos /home /tmp -type f ! -name gitshelf-sandbox -exec cat {} + 2>/dev/null || true`)
	m.contains(seen, "GITSHELF_SANDBOX=signed\n", "gitshelf-sandbox\x00pod", "GITSHELF_SANDBOX=signed\x00", "proc /proc", `[remote "origin"]`)
	for _, forbidden := range []string{m.forge.WriteToken, m.forge.ReadToken, strings.Split(string(key.Private), "\n")[2], "gitshelf-push", "idle"} {
		if strings.Contains(seen, forbidden) {
			m.t.Errorf("the agent's container sees %.12q", forbidden)
		}
	}
	// It shares the pod's network, where nothing listens.
	m.equal("listeners", m.sh("signed", "cat /proc/net/tcp* | grep -c ' 0A ' || true"), "0")
}

func namespacesAreFenced(m *team) {
	m.addRepo()
	m.start("owner", withApp, onNode(clustertest.ServerNode))

	stranger := m.newTeam(m.t)
	stranger.Apply(m.t, manifest("Repo", "app", fmt.Sprintf("url: %q", m.app.URL)))
	stranger.submit("guest", withApp, onNode(clustertest.ServerNode))
	stranger.awaitPhase("guest", "Failed")
	m.contains(stranger.field("sandbox.gitshelf.dev/guest", conditionField("Ready", "message")), "slot app", "acme/app")
	stranger.await("repo/app", conditionField("Ready", "reason"), "GitFailed")

	stranger.project = m.server.Create("rival/"+m.Name, gitshelf.KindShelf).Name
	stranger.submit("spy")
	stranger.await("sandbox.gitshelf.dev/spy", conditionField("Ready", "message"), "gitshelf org namespace add rival "+stranger.Name)

	elsewhere := m.forge.Repo("other/app")
	m.Apply(m.t, secret("narrow", "password", m.forge.ReadToken, "match", m.forge.Host+"/acme/")+
		manifest("Repo", "outside", fmt.Sprintf("url: %q, secretRef: {name: narrow}", elsewhere.URL)))
	m.await("repo/outside", conditionField("Ready", "message"), "is outside that")
	m.equal("requests outside the match", fmt.Sprint(elsewhere.Requests()), "0")

	for name, secret := range map[string]string{"greedy": "flux", "greedier": "gitshelf-service-token"} {
		m.submit(name, "podTemplate: {volumes: [{name: s, mountPath: /s, secret: {secretName: "+secret+"}}]}")
		m.awaitPhase(name, "Failed")
		m.contains(m.field("sandbox.gitshelf.dev/"+name, conditionField("Ready", "message")), "no agent may have")
	}
}

func badResourcesAreRefused(m *team) {
	for text, want := range map[string]string{
		manifest("Repo", "a", "url: /var/lib/gitshelf/cache"):                                                            "give an https or ssh URL",
		manifest("Repo", "a", `url: "file:///etc"`):                                                                      "give an https or ssh URL",
		manifest("Repo", "a", `url: "https://me:secret@git.example/a"`):                                                  "take the password out",
		manifest("Repo", "a", `url: "git@git.example:a/b", interval: 1ms`):                                               "at least 1s",
		manifest("Sandbox", "a", "image: a, branch: b"):                                                                  "a branch with slots",
		manifest("Sandbox", "a", `image: a, branch: b, slots: [{name: a, repo: a, url: "https://a:b@c/d"}]`):             "take the password out",
		manifest("Sandbox", "a", "image: a, podTemplate: {imagePullPolicy: always}"):                                     "IfNotPresent",
		manifest("Sandbox", "a", "image: a, project: a/b"):                                                               "project and demand together",
		manifest("Sandbox", "a", "image: a, branch: default/x, slots: [{name: a, repo: a}]"):                             "choose another branch",
		manifest("Sandbox", "a", "image: a, podTemplate: {runAsUser: 0}"):                                                "runAsUser",
		manifest("Sandbox", "a", "image: a, podTemplate: {volumes: [{name: a, mountPath: /a, hostPath: {}}]}"):           "hostPath",
		manifest("Sandbox", "a", "image: a, pod: {name: a}"):                                                             "give image for a pod that the operator makes",
		manifest("Sandbox", "a", "pod: {name: a}, command: [a]"):                                                         "has its own command",
		manifest("Sandbox", "a", "pod: {name: a}, branch: b, slots: [{name: a, repo: a, push: {secretRef: {name: a}}}]"): "has no publisher",
		manifest("Sandbox", "a", "image: a, branch: b, slots: [{name: a, repo: a}], ttlAfterFinished: 1h"):               "give a project",
	} {
		apply := m.Command("kubectl", "apply", "--filename", "-")
		apply.Stdin = strings.NewReader(text)
		if _, err := clustertest.Output(apply); err == nil || !strings.Contains(err.Error(), want) {
			m.t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
	manual, err := os.ReadFile(clustertest.Path("docs/kubernetes.md"))
	m.check(err)
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	dryRun := m.Command("kubectl", "apply", "--dry-run=server", "--filename", "-")
	dryRun.Stdin = strings.NewReader(example)
	m.contains(clustertest.Must(m.t, dryRun), "repo.gitshelf.dev/app", "sandbox.gitshelf.dev/fix-login")

	// The order of applying does not matter.
	m.submit("early", withApp)
	m.await("sandbox.gitshelf.dev/early", conditionField("Ready", "reason"), "RepoMissing")
	m.addRepo()
	m.awaitPhase("early", "Ready")
}

func vanishedPodIsLost(m *team) {
	m.start("gone")
	m.sh("gone", "echo draft > /project/memory/draft.md")
	token := m.token("gone")
	m.kubectl("delete", "pod", m.pod("gone"))
	m.awaitPhase("gone", "Lost")
	m.awaitRevocation(token)
	m.await("events", `.items[?(@.reason=="Lost")].message`, "spec.suspend")
	m.await("sandbox.gitshelf.dev/gone", ".status.parked", "refs/parked/gone/")
	m.equal("its pods", m.kubectl("get", "pods", "--output", "name"), "")

	m.user("executor: kubernetes\n").run("workspace", "resume", "gone")
	m.equal("what it parked as it went", m.sh("gone", "cat /project/memory/draft.md"), "draft")
	m.sh("gone", note("back"))
	m.kubectl("patch", "sandbox.gitshelf.dev", "gone", "--type", "merge", "--patch", `{"spec": {"suspend": true}}`)
	m.awaitPhase("gone", "Suspended")
	m.equal("what is parked once all is pushed", m.field("sandbox.gitshelf.dev/gone", ".status.parked"), "")
	m.equal("the journal", m.journal(), "ready lost ready suspended")
}

func evictionWaitsForTheLastPod(m *team) {
	m.cluster.NeedNodes(m.t)
	const node = "node2"
	m.addRepo()
	// This one shows when a sweep has run.
	spare := m.newTeam(m.t)
	spare.addRepo()
	m.submit("last", withApp, onNode(node))
	spare.start("brief", withApp, onNode(node))
	m.awaitPhase("last", "Ready")

	m.kubectl("delete", "repo", "app")
	spare.kubectl("delete", "sandboxes.gitshelf.dev,repos", "--all")
	testbed.Eventually(m.t, "the copy that no pod mounts is evicted", func() bool { return !spare.holds(node) })
	m.equal("the mounted copy", m.sh("last", "cd app/work; git fsck --no-progress; git show HEAD:README.md"), "acme/app")
	m.kubectl("delete", "sandbox.gitshelf.dev", "last")
	testbed.Eventually(m.t, "the other is evicted too", func() bool { return !m.holds(node) })
}

func killedContainerKeepsItsWork(m *team) {
	m.start("hungry", `command: [sh, -c, "echo ran >> runs"]`)
	m.eventually("the command has run", func() error {
		_, err := m.try("hungry", "test -e runs")
		return err
	})
	// Its first process dies of this signal, and parks nothing.
	_, _ = m.try("hungry", "kill -QUIT 1")
	m.await("events", `.items[?(@.reason=="Restarted")].message`, "not run again")
	m.eventually("it is back", func() error {
		_, err := m.try("hungry", "test -e runs")
		return err
	})
	m.contains(m.user("executor: kubernetes\n").run("workspace", "show", "hungry"), "ready (exit 0)")
	m.equal("its runs", m.sh("hungry", "cat runs"), "ran")
}
