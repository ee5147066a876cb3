// Package docker tests what only the Docker executor has. Package sandbox holds
// it to the contract of all executors.
package docker

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/testkit/dockertest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	nobody   = 65534
	devImage = "gitshelf.test/as-dev:1"
	config   = `executor: docker
project: acme/app
git:
  credentials: [{match: "*", token: GIT_TOKEN}]
workspaces:
  plain: {image: %[1]s, repos: {app: "%[3]s"}, pushes: {app: {}}}
  other: {image: %[1]s, repos: {app: "%[3]s", again: "%[3]s"}, pushes: {app: {}}, user: "1000:1000", workGroup: 2000, resources: {cpu: 500m, memory: 256Mi, processes: 300}}
  named: {image: %[2]s, repos: {app: "%[3]s"}, pushes: {app: {}}}
  busy: {image: %[1]s, inputs: {task: {}}, env: {PLAIN: " #value-1 ", DOCKER_HOST: "value-2\nmore", REPLACED: "value-3\nmore"}}
`
)

// user is someone other than root, who may use the engine.
type user struct {
	*testing.T
	home, state string
	env         []string
}

func (u user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u user) write(name string, content []byte) string {
	path := filepath.Join(u.home, name)
	u.check(durable.WriteFile(path, content, 0o755))
	return path
}

func (u user) copy(path string) string {
	content, err := os.ReadFile(path)
	u.check(err)
	return u.write(filepath.Base(path), content)
}

func (u user) try(args ...string) (string, error) {
	cmd := exec.Command(filepath.Join(u.home, "gitshelf"), append([]string{"workspace"}, args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.home, u.env, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (u user) run(args ...string) string {
	u.Helper()
	output, err := u.try(args...)
	if err != nil {
		u.Fatalf("gitshelf workspace %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

func newUser(t *testing.T, engine *dockertest.Engine) (user, *forgetest.Repo) {
	server, forge := testbed.Start(t, testbed.Options{}), forgetest.Start(t)
	server.Create("acme/app", gitshelf.KindShelf)
	app := forge.Repo("acme/app")

	// Not t.TempDir, which only root may enter.
	home, err := os.MkdirTemp("", "docker-user")
	u := user{T: t, home: home, state: filepath.Join(home, `it's "my, state"`)}
	u.check(err)
	t.Cleanup(func() { u.check(os.RemoveAll(home)) })
	u.check(os.Chown(home, nobody, nobody))
	u.check(os.Chown(strings.TrimPrefix(engine.Host, "unix://"), nobody, nobody))
	u.copy(filepath.Join(testbed.Bin(t), "gitshelf"))
	u.copy(filepath.Join(testbed.Bin(t), "gitshelf-sandbox"))
	u.write("gitshelf.yaml", fmt.Appendf(nil, config, dockertest.Image, devImage, app.URL))
	u.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "DOCKER_HOST=" + engine.Host, "GITSHELF_STATE=" + u.state, "GITSHELF_CA_FILE=" + u.copy(forge.CAFile),
		"GITSHELF_URL=" + server.URL, "GITSHELF_TOKEN=" + testbed.AdminToken, "GIT_TOKEN=" + forge.WriteToken,
	}
	return u, app
}

func TestDocker_forAUserWhoIsNotRoot(t *testing.T) {
	engine := dockertest.Start(t)
	engine.Docker(t, "commit", "--change", "USER dev", engine.Docker(t, "create", dockertest.Image, "true"), devImage)
	u, app := newUser(t, engine)

	for name, want := range map[string]string{"plain": "65534 65534", "other": "1000 2000", "named": "1000 1000"} {
		u.run("create", name, "--name", name)
		got := u.run("exec", name, "--", "sh", "-ec", `echo $(id -u) $(stat -c %g /work)
			mkdir -p "$HOME/locked/deep"; chmod 0 "$HOME/locked"
			cd /project; echo note > "memory/$GITSHELF_SANDBOX.md"; gitshelf-sandbox sync -m Note >/dev/null 2>&1
			cd "/work/app/$GITSHELF_BRANCH"; git fetch -q; git commit -q --allow-empty -m Work`)
		if got != want {
			t.Errorf("%s: its user and the group of /work are %q, want %q", name, got, want)
		}
		if u.run("push", name); app.Ref("gitshelf/"+name) == "" {
			t.Errorf("%s: upstream lacks the branch", name)
		}
		if name == "other" {
			container := engine.Docker(t, "ps", "--quiet", "--filter", "label=gitshelf.dev/sandbox=other")
			if got := engine.Docker(t, "inspect", "--format", "{{.HostConfig.NanoCpus}} {{.HostConfig.Memory}} {{.HostConfig.PidsLimit}}", container); got != "500000000 268435456 300" {
				t.Errorf("its limits are %s", got)
			}
		}
		u.run("delete", name)
	}
	t.Run("variables are on no command line", func(t *testing.T) { variablesStayOffTheCommandLine(user{t, u.home, u.state, u.env}, engine) })
	if left, err := filepath.Glob(filepath.Join(u.state, "sandboxes", "*", "box")); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	if left := engine.Docker(t, "ps", "--all", "--quiet", "--filter", "label=gitshelf.dev/sandbox"); left != "" {
		t.Errorf("containers left behind: %s", left)
	}

	u.env = append(u.env, "DOCKER_HOST=unix://"+filepath.Join(u.home, "absent.sock"))
	if output, err := u.try("create", "plain", "--name", "late"); err == nil || !strings.Contains(output, "the Docker engine does not answer") {
		t.Errorf("with no engine: %v\n%s", err, output)
	}
}

func variablesStayOffTheCommandLine(u user, engine *dockertest.Engine) {
	docker, arguments := testbed.Need(u.T, "docker"), filepath.Join(u.home, "arguments")
	u.write("docker", fmt.Appendf(nil, "#!/bin/sh\necho \"$@\" >>%s\nexec %s \"$@\"\n", arguments, docker))
	u.env = append(slices.Clone(u.env), "PATH="+u.home+":"+os.Getenv("PATH"))
	long := "value-4" + strings.Repeat(".", 90<<10)
	u.run("create", "busy", "--name", "busy", "--input", "task="+long)
	got := u.run("exec", "busy", "--env", "REPLACED=value-5", "--env", "OWN=value-6\r\n", "--",
		"sh", "-c", `printf '|%s' "$PLAIN" "$DOCKER_HOST" "$REPLACED" "$OWN" "$GITSHELF_INPUT_TASK"; env | grep CARRIED || true`)
	if want := "| #value-1 |value-2\nmore|value-5|value-6\r\n|" + long; got != want {
		u.Errorf("it got %.100q, want %.100q", got, want)
	}
	container := engine.Docker(u.T, "ps", "--quiet", "--filter", "label=gitshelf.dev/sandbox=busy")
	if got := engine.Docker(u.T, "inspect", "--format", "{{.HostConfig.PidsLimit}}", container); got != "4096" {
		u.Errorf("it may have %s processes", got)
	}
	u.run("delete", "busy")
	seen, err := os.ReadFile(arguments)
	u.check(err)
	if !strings.Contains(string(seen), " supervise ") || strings.Contains(string(seen), "value-") {
		u.Errorf("docker's arguments were:\n%.3000s", seen)
	}
}
