package kubernetes

import (
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// user runs the real command in a folder with a config, unless that is "".
type user struct {
	*testbed.Repo
	team *team
}

func (m *team) user(config string, env ...string) user {
	u := user{testbed.NewRepo(m.t), m}
	if config != "" {
		u.Write("gitshelf.yaml", config)
	}
	u.Env = append(append(u.Env, "KUBECONFIG="+m.cluster.Kubeconfig, "GITSHELF_NAMESPACE="+m.Name), env...)
	return u
}

// withRole returns a user who has one of the chart's roles in the namespace, and no other right.
func (m *team) withRole(role, config string, env ...string) user {
	m.kubectl("create", "serviceaccount", role)
	m.kubectl("create", "rolebinding", role, "--clusterrole", "gitshelf-"+role, "--serviceaccount", m.Name+":"+role)
	u := m.user(config, env...)
	u.Write("kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}], "users": [{"name": "u", "user": {"token": %q}}],
		"clusters": [{"name": "c", "cluster": %s}]}`,
		m.kubectl("create", "token", role), m.kubectl("config", "view", "--minify", "--flatten", "--output", "jsonpath={.clusters[0].cluster}")))
	u.Env = append(u.Env, "KUBECONFIG="+u.Dir+"/kubeconfig")
	return u
}

func (u user) run(args ...string) string {
	u.team.t.Helper()
	output, err := u.Command("gitshelf", args...).CombinedOutput()
	if err != nil {
		u.team.t.Fatalf("gitshelf %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

func (u user) refused(args ...string) string {
	u.team.t.Helper()
	output, err := u.Command("gitshelf", args...).CombinedOutput()
	if err == nil {
		u.team.t.Fatalf("gitshelf %s succeeded:\n%s", strings.Join(args, " "), output)
	}
	return string(output)
}

const config = `executor: kubernetes
project: %[1]s
git:
  credentials:
    - {match: "%[2]s/acme/", token: CLONE_TOKEN, push: {token: PUSH_TOKEN}}
    - {match: "%[2]s/unset/", token: UNSET_TOKEN}
workspaces:
  fix:
    image: %[3]s
    podTemplate: {annotations: {example.com/own: "1"}, tolerations: [{key: agents, operator: Exists}], nodeSelector: {kubernetes.io/os: linux}}
    inputs: {docs: {}}
    repos: {app: "%[4]s", docs: {url: {input: docs}}}
`

func commandLine(m *team) {
	docs := m.forge.Repo("acme/docs")
	reading := fmt.Sprintf(config, m.project, m.forge.Host, m.cluster.Image, m.app.URL)
	pushing := reading + "    pushes: {app: {}}\n"
	admin := m.withRole("up", pushing, "CLONE_TOKEN="+m.forge.ReadToken, "PUSH_TOKEN="+m.forge.WriteToken)
	developer := m.withRole("workspaces", pushing)
	create := []string{"workspace", "create", "fix", "--name", "job", "--input", "docs=" + docs.URL}
	secrets := func(kind string) string {
		return fmt.Sprint(len(strings.Fields(m.kubectl("get", "secrets", "--selector", "gitshelf.dev/secret="+kind, "--output", "name"))))
	}

	m.contains(developer.refused(create...), "gitshelf up")
	m.contains(admin.run("up"), "gets no clone Secret", "UNSET_TOKEN is not set")
	m.equal("clone and push Secrets", secrets("clone")+secrets("push"), "11")
	if inventory := m.field("configmap/gitshelf-secrets", ".data"); strings.Contains(inventory, m.forge.ReadToken) {
		m.t.Errorf("the inventory holds a token: %s", inventory)
	}

	developer.run(create...)
	m.contains(m.field("pod/"+m.pod("job"), ".metadata.annotations}{.spec.tolerations}{.spec.nodeSelector}{.spec.volumes[0]}{.spec.containers[1].env"),
		`"example.com/own":"1"`, `"example.com/default":"$(kept)"`, `"key":"agents"`, `"kubernetes.io/os":"linux"`, `"sizeLimit":"50Gi"`, "https_proxy")
	grant := m.server.Events(m.project, gitshelf.EventTokenCreated)[0].Grant
	m.equal("the grant's pod", grant.Pod.Name, m.pod("job"))
	developer.run("workspace", "exec", "job", "--", "git", "-C", "app/gitshelf/job", "commit", "--allow-empty", "-m", "Work")
	developer.run("workspace", "push", "job")
	m.equal("upstream's branch", m.app.Git("log", "-1", "--format=%s", "gitshelf/job"), "Work")
	m.contains(developer.run("status"), "NODE", m.field("sandbox.gitshelf.dev/job", ".status.node"), "cached", "reachable")
	developer.run("workspace", "delete", "job")

	admin.Write("gitshelf.yaml", reading)
	admin.Env = append(admin.Env, "CLONE_TOKEN=")
	m.contains(admin.run("up"), "keeps the token that it has")
	m.equal("clone and push Secrets once nothing pushes", secrets("clone")+secrets("push"), "10")

	m.release.Kubectl(m.t, "create", "job", "gc-now", "--from", "cronjob/gitshelf-gc")
	m.release.Kubectl(m.t, "wait", "job/gc-now", "--for", "condition=Complete", "--timeout", "5m")
	m.equal("the Repos after the chart's gc", m.field("repos", ".items[*].spec.url"), m.app.URL)
	m.release.Kubectl(m.t, "delete", "job/gc-now")
}
