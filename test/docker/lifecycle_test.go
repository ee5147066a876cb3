package docker

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/dockertest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const savingConfig = `executor: docker
project: acme/app
workspaces:
  saving:
    image: ` + dockertest.Image + `
    command: trap 'echo saved > /project/memory/last.md; exit' TERM; echo waiting; while :; do sleep 1; done
`

func (u user) shell(script string) string {
	u.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.home, u.env, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestDocker_keepsItsEngineAndEndsGently(t *testing.T) {
	engine := dockertest.Start(t)
	u, _ := newUser(t, engine)
	u.write("gitshelf.yaml", []byte(savingConfig))
	u.run("create", "saving", "--name", "saving")

	u.env = append(u.env, "DOCKER_HOST=unix://"+filepath.Join(u.home, "other.sock"))
	testbed.Eventually(t, "the command runs", func() bool { return u.run("logs", "saving") == "waiting" })

	// cat ends only if the terminal passes on the end of its input.
	if output := u.shell("echo typed | ./gitshelf workspace exec saving --tty -- cat"); !strings.Contains(output, "typed") {
		t.Errorf("cat on a terminal printed %q", output)
	}
	u.shell(`./gitshelf workspace exec saving -- sh -c 'trap "" PIPE; while :; do echo unread; sleep 0.1; done' | head -n 1`)
	if running := u.run("exec", "saving", "--", "ps", "-e", "-o", "args"); strings.Contains(running, "unread") {
		t.Errorf("a process outlived its reader:\n%s", running)
	}

	if output := u.run("delete", "saving"); !strings.Contains(output, "refs/parked/") {
		t.Errorf("what the command wrote as it ended was not parked:\n%s", output)
	}
	if left := engine.Docker(t, "ps", "--all", "--quiet"); left != "" {
		t.Errorf("containers left behind: %s", left)
	}
}
