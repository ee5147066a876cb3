package sandboxtest

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// user runs the real command, which leaves each sandbox to a keeper.
type user struct {
	*world
	shell *testbed.Repo
}

const cliConfig = `isolation: none
project: %s
git:
  credentials:
    - {match: "%s/acme/", token: CLONE_TOKEN, push: {token: PUSH_TOKEN}}
workspaces:
  fix:
    repos: {app: "%s"}
    pushes: {app: {}}
    token: {ttl: %s}
`

// newUser's world has a closed manager, which must not keep the user's sandboxes.
func newUser(t *testing.T) user {
	if runtime.GOOS != "linux" {
		testbed.Skip(t, "keepers are found through Linux's /proc")
	}
	t.Parallel()
	u := user{newWorld(t, local, startServer(t)), testbed.NewRepo(t)}
	u.check(u.Close())
	u.shell.Write("gitshelf.yaml", fmt.Sprintf(cliConfig, u.project, u.forge.Host, u.app.URL, shortTTL))
	u.shell.Env = append(u.shell.Env,
		"GITSHELF_STATE="+u.options.StateDir, "GITSHELF_CA_FILE="+u.forge.CAFile, "GITSHELF_URL="+u.server.URL, "GITSHELF_TOKEN="+testbed.AdminToken,
		"CLONE_TOKEN="+u.forge.ReadToken, "PUSH_TOKEN="+u.forge.WriteToken, "GORACE=atexit_sleep_ms=0")
	return u
}

// run returns only once nothing holds the command's output open.
func (u user) run(args ...string) string {
	u.t.Helper()
	output, err := u.shell.Command("gitshelf", append([]string{"workspace"}, args...)...).CombinedOutput()
	if err != nil {
		u.t.Fatalf("gitshelf workspace %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

func (u user) sh(name, script string) string {
	u.t.Helper()
	return u.run("exec", name, "--", "sh", "-ec", script)
}

// without returns the user in a shell that lacks a variable.
func (u user) without(variable string) user {
	shell := *u.shell
	shell.Env = slices.DeleteFunc(slices.Clone(shell.Env), func(pair string) bool { return strings.HasPrefix(pair, variable+"=") })
	return user{u.world, &shell}
}

func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

// processes returns those that have the text in one of their files under /proc.
func processes(file, text string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.Contains(procFile(pid, file), text) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// keepers tells this user's from any other by their home folder.
func (u user) keepers() []int {
	return slices.DeleteFunc(processes("cmdline", "\x00workspace\x00keep\x00"), func(pid int) bool {
		return !strings.Contains(procFile(pid, "environ"), "HOME="+u.shell.Home+"\x00")
	})
}

func (u user) keeper() (pid int) {
	u.t.Helper()
	testbed.Eventually(u.t, "there is one keeper", func() bool {
		if all := u.keepers(); len(all) == 1 {
			pid = all[0]
		}
		return pid != 0
	})
	return pid
}

func (u user) kill(pid int) {
	u.t.Helper()
	u.check(syscall.Kill(pid, syscall.SIGKILL))
	testbed.Eventually(u.t, "the process ends", func() bool { return procFile(pid, "cmdline") == "" })
}

// awaitNoProcess waits for the end of the keepers, and of all that runs in the state folder.
func (u user) awaitNoProcess() {
	u.t.Helper()
	testbed.Eventually(u.t, "no process is left", func() bool {
		return len(u.keepers())+len(processes("environ", "GITSHELF_WORK="+u.options.StateDir)) == 0
	})
}
