package kubernetes

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// team is a namespace with a project and a forge, used through kubectl.
type team struct {
	installed
	*clustertest.Namespace
	t       testing.TB
	server  *testbed.Server
	project string
	forge   *forgetest.Forge
	app     *forgetest.Repo
}

func (in installed) newTeam(t testing.TB) *team {
	m := &team{installed: in, Namespace: in.namespace(t), t: t, server: testbed.Elsewhere(t, in.release.URL), forge: in.site.Start(t)}
	m.project, m.app = m.server.Create("acme/"+m.Name, gitshelf.KindShelf).Name, m.forge.Repo("acme/app")
	// Before the forge and the server go.
	t.Cleanup(func() {
		if !t.Failed() {
			m.kubectl("delete", "sandboxes.gitshelf.dev,repos", "--all")
		}
	})
	return m
}

// secret is a Secret's manifest, from pairs of key and value.
func secret(name string, pairs ...string) string {
	data := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = pairs[i+1]
	}
	text, _ := json.Marshal(data)
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: %s}\n", name, text)
}

func manifest(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: gitshelf.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

// addRepo applies the Repo "app", with a Secret as Flux has them.
func (m *team) addRepo() {
	m.Apply(m.t, secret("flux", "username", "git", "password", m.forge.ReadToken)+
		manifest("Repo", "app", fmt.Sprintf("url: %q, secretRef: {name: flux}", m.app.URL)))
}

const withApp = "slots: [{name: app, repo: app}], branch: work"

func onNode(node string) string {
	return "podTemplate: {nodeSelector: {kubernetes.io/hostname: " + node + "}}"
}

// sandbox is the manifest of one of the team's project.
func (m *team) sandbox(name string, more ...string) string {
	spec := fmt.Sprintf("image: %q, project: %s, demand: %s, person: {name: Ada, email: ada@example.com}", m.cluster.Image, m.project, name)
	return manifest("Sandbox", name, strings.Join(append([]string{spec}, more...), ", "))
}

func (m *team) submit(name string, more ...string) { m.Apply(m.t, m.sandbox(name, more...)) }

func (m *team) start(name string, more ...string) {
	m.t.Helper()
	m.submit(name, more...)
	m.awaitPhase(name, "Ready")
}

func (m *team) kubectl(args ...string) string {
	m.t.Helper()
	return m.Kubectl(m.t, args...)
}

func (m *team) field(object, path string) string {
	m.t.Helper()
	return m.kubectl("get", object, "--output", "jsonpath={"+path+"}")
}

func conditionField(kind, field string) string {
	return fmt.Sprintf(`.status.conditions[?(@.type==%q)].%s`, kind, field)
}

func (m *team) eventually(what string, try func() error) {
	m.t.Helper()
	clustertest.Eventually(m.t, what, try)
}

// await waits until a field holds the text.
func (m *team) await(object, path, text string) {
	m.t.Helper()
	m.eventually(object+" shows "+text, func() error {
		if got := m.field(object, path); !strings.Contains(got, text) {
			return fmt.Errorf("%s is %q", path, got)
		}
		return nil
	})
}

// awaitPhase gives up at once on a sandbox that failed.
func (m *team) awaitPhase(name, phase string) {
	m.t.Helper()
	m.eventually(name+" is "+phase, func() error {
		got := m.field("sandbox.gitshelf.dev/"+name, ".status.phase}: {"+conditionField("Ready", "message"))
		if strings.HasPrefix(got, phase) {
			return nil
		}
		if strings.HasPrefix(got, "Failed") {
			m.t.Fatalf("sandbox %s: %s", name, got)
		}
		return fmt.Errorf("it is %s", got)
	})
}

func (m *team) pod(name string) string { return m.field("sandbox.gitshelf.dev/"+name, ".status.pod") }

func (m *team) try(name, script string) (string, error) {
	return m.Try("exec", m.pod(name), "--", "sh", "-ec", "exec 2>&1; "+script)
}

func (m *team) sh(name, script string) string {
	m.t.Helper()
	output, err := m.try(name, script)
	m.check(err)
	return output
}

// note is a script that pushes a new document to the shelf.
func note(name string) string {
	return fmt.Sprintf("cd /project; echo '# Note' > memory/%s.md; git add -A; git commit -qm Note; git push -q; ", name)
}

func (m *team) token(name string) string { return m.sh(name, "cat /var/run/gitshelf/token") }

func (m *team) accepts(token string) bool {
	_, err := m.server.Client(token).Whoami(m.t.Context())
	return err == nil
}

func (m *team) awaitRevocation(token string) {
	m.t.Helper()
	testbed.Eventually(m.t, "the token is refused", func() bool { return !m.accepts(token) })
}

// journal returns the project's sandbox events as words, such as "ready deleted".
func (m *team) journal() string {
	var states []string
	for _, event := range m.server.Events(m.project, "") {
		if event.Sandbox != nil {
			states = append(states, string(event.Sandbox.State))
		}
	}
	return strings.Join(states, " ")
}

// holds reports whether a node's disk has a copy of the app.
func (m *team) holds(node string) bool {
	return m.cluster.OnNode(m.t, node, "test", "-e", m.cacheDir()+"/HEAD").Run() == nil
}

// cacheDir is where a node has its copy of the app.
func (m *team) cacheDir() string {
	key, err := cache.Key(m.Name, m.app.URL)
	m.check(err)
	return cache.Dir("/var/lib/gitshelf/cache", key)
}

func (m *team) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *team) equal(what, got, want string) {
	m.t.Helper()
	if got != want {
		m.t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func (m *team) contains(text string, wanted ...string) {
	m.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			m.t.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}
