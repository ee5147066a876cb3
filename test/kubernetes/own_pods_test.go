package kubernetes

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

const (
	restrictedPod       = "securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}"
	restrictedContainer = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}"
	maxSnippetLines     = 25
)

var exampleImage = regexp.MustCompile(`registry\.example/\S+`)

// shipped returns a file of the repository with the team's image and project.
func (m *team) shipped(name string) string {
	text := string(expect.Value(os.ReadFile(clustertest.Path(name)))(m.t))
	return strings.ReplaceAll(exampleImage.ReplaceAllString(text, m.cluster.Image), "project: acme/app", "project: "+m.project)
}

func (m *team) snippet() string {
	_, snippet, _ := strings.Cut(m.shipped("docs/own-pods.md"), "```yaml\n")
	snippet, _, _ = strings.Cut(snippet, "```")
	if lines := strings.Count(snippet, "\n"); lines > maxSnippetLines {
		m.t.Errorf("the snippet has %d lines", lines)
	}
	return snippet
}

func indent(text string, by int) string {
	return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(text, strings.Repeat(" ", by)+"$1")
}

// ownPod is a plain pod with the manual's snippet.
func (m *team) ownPod(name, command string) string {
	agent := fmt.Sprintf("containers: [{name: agent, image: %q, command: %s, securityContext: *restricted, volumeMounts: *gitshelf}]\n", m.cluster.Image, command)
	return "---\napiVersion: v1\nkind: Pod\nmetadata: {name: " + name + "}\nspec:\n" + indent(m.snippet()+agent, 2)
}

// binding is a Sandbox for a pod of the team's own making.
func (m *team) binding(name, pod string) string {
	return manifest("Sandbox", name, fmt.Sprintf("pod: {%s}, project: %s, demand: %s, %s", pod, m.project, name, withApp))
}

func (m *team) inPod(pod, script string) string {
	m.t.Helper()
	return m.kubectl("exec", pod, "--container", "agent", "--", "sh", "-ec", "exec 2>&1; "+script)
}

func jobCompletesAndIsRetried(m *team) {
	m.addRepo()
	example := m.shipped("deploy/examples/job.yaml")
	m.contains(example, indent(m.snippet(), 6))
	// The first pod leaves a draft and fails, and the second must find it.
	const agent = `sh, -ec, 'cd app/fix/login; test -f draft || { echo first > draft; exit 3; }; cat draft; git log -1 --format=%s;
            test -s ~/.claude/rules/gitshelf/shelf.md; gitshelf-sandbox remember "Jobs can be retried" >/dev/null'`
	m.Apply(m.t, strings.Replace(example, "my-agent", agent, 1))
	m.await("job/fix-login", ".status.conditions[*].status", "True")
	m.contains(m.field("job/fix-login", ".status.conditions[*].type"), "SuccessCriteriaMet")
	m.await("job/fix-login", ".status.conditions[*].type", "Complete")
	m.await("sandbox.gitshelf.dev/fix-login", ".status.phase} {.status.exitCode} {.status.starts}/{.status.pod}{.status.token}/", "Finished 0 2//")
	m.equal("the journal", m.journal(), "ready suspended ready suspended")
	m.equal("what it lost", m.field("sandbox.gitshelf.dev/fix-login", ".status.unsaved"), "")
	m.contains(m.kubectl("logs", "--selector", "job-name=fix-login", "--container", "agent"), "first")
	m.equal("its lessons", fmt.Sprint(len(m.server.Events(m.project, gitshelf.EventLessonRecorded))), "1")
	m.equal("the pods that stay, with their logs", fmt.Sprint(len(strings.Fields(m.kubectl("get", "pods", "--output", "name")))), "2")
}

func warmPodIsBound(m *team) {
	m.addRepo()
	m.cluster.Define(m.t, "agent-sandbox")
	example := m.shipped("deploy/examples/agent-sandbox.yaml")
	m.contains(example, indent(m.snippet(), 6))
	m.Apply(m.t, example)

	// As its controller does: a Sandbox of its own kind from the template, and that one's pod.
	template := m.field("sandboxtemplate/gitshelf", ".spec.podTemplate.spec")
	m.Apply(m.t, `{"apiVersion": "agents.x-k8s.io/v1beta1", "kind": "Sandbox", "metadata": {"name": "warm"}, "spec": {"podTemplate": {"spec": `+template+`}}}`)
	m.Apply(m.t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "spec": %s, "metadata": {"name": "warm-0",
		"ownerReferences": [{"apiVersion": "agents.x-k8s.io/v1beta1", "kind": "Sandbox", "name": "warm", "uid": %q, "controller": true}]}}`,
		template, m.field("sandboxes.agents.x-k8s.io/warm", ".metadata.uid")))
	m.kubectl("wait", "pod/warm-0", "--for", "condition=Ready", "--timeout", "5m")
	m.await("repo/app", ".status.counts.holding", "1")
	m.equal("the shelf before the binding", m.inPod("warm-0", "ls -A /project"), "")

	m.Apply(m.t, m.binding("claimed", "owner: {kind: Sandbox, name: warm}"))
	m.awaitPhase("claimed", "Ready")
	m.inPod("warm-0", note("bound")+"git -C /work/app/work fetch -q; echo draft > /work/app/work/draft")
	m.equal("an exec's demand", m.user("").run("workspace", "exec", "claimed", "--", "sh", "-c", "echo $GITSHELF_DEMAND $PWD"), "claimed /work\n")

	m.Apply(m.t, m.binding("second", "name: warm-0"))
	m.await("sandbox.gitshelf.dev/second", conditionField("Ready", "message"), "is bound by the Sandbox claimed")
	m.kubectl("delete", "sandboxes.gitshelf.dev", "second")
	m.inPod("warm-0", note("still"))

	m.Apply(m.t, strings.Replace(m.ownPod("unfit", "[gitshelf-sandbox, idle]"), "volumeMounts: *gitshelf", "volumeMounts: [{name: node, mountPath: /var/run/gitshelf}]", 1)+
		m.binding("unfit", "name: unfit"))
	m.await("sandbox.gitshelf.dev/unfit", conditionField("Ready", "message"), "lacks one volume at /work in both gitshelf and agent")

	m.kubectl("delete", "sandboxes.gitshelf.dev", "claimed")
	saves := expect.Value(m.server.API.ListSaves(m.t.Context(), m.project, gitshelf.SaveFilter{Demand: "claimed"}))(m.t)
	if len(saves) != 1 || !saves[0].Final || !saves[0].HoldsWork {
		m.t.Errorf("its saves are %+v", saves)
	}
}

func podsTokenOpensNothingElse(m *team) {
	m.addRepo()
	m.start("owner", withApp, "token: {paths: [memory/]}")
	m.equal("the namespace's Secrets", m.kubectl("get", "secrets", "--output", "name"), "secret/flux")
	m.contains(m.sh("owner", "cd /project; echo '# A' > index/a.md; git add -A; git commit -qm A; git push || true"), "index/a.md", "rejected")
	m.contains(m.sh("owner", "touch /repos/*/x /var/run/gitshelf/x || true"), "Read-only file system")
	owned := m.token("owner")
	review := m.Command("kubectl", "create", "--filename", "-", "--output", "jsonpath={.status.authenticated}")
	review.Stdin = strings.NewReader(fmt.Sprintf(`{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: %q}}`, owned))
	m.equal("what the API server makes of it", clustertest.Must(m.t, review), "")

	// A pod that says of itself all that the owner's does.
	labels := m.field("pod/"+m.pod("owner"), ".metadata.labels")
	m.Apply(m.t, strings.Replace(m.ownPod("mimic", "[gitshelf-sandbox, idle]"), "{name: mimic}", "{name: mimic, labels: "+labels+"}", 1))
	m.kubectl("wait", "pod/mimic", "--for", "condition=Ready", "--timeout", "5m")
	_, err := m.server.Client(m.inPod("mimic", "test ! -e /var/run/gitshelf/spec.json; cat /var/run/gitshelf/token")).Whoami(m.t.Context())
	expect.Refused(m.t, err, gitshelf.ErrUnauthenticated, "no grant is bound")

	stranger := m.newTeam(m.t)
	stranger.Apply(m.t, strings.Replace(stranger.ownPod("guest", "[gitshelf-sandbox, idle]"), "{repo: app}", "{repo: app, csi.storage.k8s.io/pod.namespace: "+m.Name+"}", 1))
	stranger.await("events", ".items[*].message", "namespace "+stranger.Name+" has no Repo app")

	m.Apply(m.t, secret("unrelated", "password", "hunter2"))
	for name, want := range map[string]string{"flux": "yes", "unrelated": "no"} {
		got, _ := m.Try("auth", "can-i", "get", "secrets/"+name, "--as", "system:serviceaccount:"+m.release.Name+":gitshelf-cache")
		m.equal("the cache agent may get the Secret "+name, got, want)
	}

	m.kubectl("delete", "sandbox.gitshelf.dev", "owner")
	m.equal("the token after its pod", fmt.Sprint(m.accepts(owned)), "false")
}
