package sandboxtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func newConfinedWorld(t *testing.T) *world { return newWorld(t, confined(t), nil) }

func (w *world) writeFile(path, content string) {
	w.check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.check(os.WriteFile(path, []byte(content), 0o600))
}

// fails holds each script to an exit status other than 0.
func (w *world) fails(sandbox string, scripts ...string) {
	w.t.Helper()
	for _, script := range scripts {
		if output, status := w.try(sandbox, script); status == 0 {
			w.t.Errorf("%s succeeded: %s", script, output)
		}
	}
}

func TestConfinement_givesTheSystemReadOnlyAndLittleElse(t *testing.T) {
	t.Parallel()
	w := newConfinedWorld(t)
	w.create("fix", "one")
	w.create("fix", "two")
	w.sh("one", `test -r /etc/passwd; test -x /usr/bin/env; touch /tmp/mine /run/mine /var/tmp/mine "$TMPDIR/mine"; sleep 600 & echo $! >child`)
	w.sh("one", `test -e /tmp/mine; kill -0 "$(cat child)"; bwrap --unshare-all --ro-bind / / --dev /dev true`)
	w.fails("two", "test -e /tmp/mine", "grep -qa slee[p] /proc/[0-9]*/cmdline")
	w.fails("one", "test -w /usr/bin", "test -w /etc/passwd", "test -w /", `test -w "$GITSHELF_SPEC"`, "grep -q : /etc/shadow",
		"test -w /proc/sys/kernel/core_pattern", "grep -q 'CapEff:.*[1-9a-f]$' /proc/self/status", `test -e "$GITSHELF_WORK/../entry.sock"`)
}

func TestConfinement_exposesWhatIsListedButForWhatIsPrivate(t *testing.T) {
	home, outside := t.TempDir(), t.TempDir()
	agent, err := net.Listen("unix", filepath.Join(outside, "a"))
	if err != nil {
		testbed.Skip(t, "the temporary folder's path is too long for a socket")
	}
	defer func() { _ = agent.Close() }()
	w := newConfinedWorld(t)
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", agent.Addr().String())
	w.writeFile(filepath.Join(home, ".nvm", "node"), "node")
	w.writeFile(filepath.Join(home, ".ssh", "id"), "key")
	w.writeFile(filepath.Join(outside, "tool"), "tool")
	w.writeFile(filepath.Join(outside, "data", "admin.token"), "token")
	w.check(os.Symlink(outside, filepath.Join(home, "link")))
	w.options.Private, w.options.StateDir = []string{filepath.Join(outside, "data")}, filepath.Join(outside, "state")
	expose := func(paths ...string) { w.redefine("shelf", func(d *workspace.Definition) { d.Expose = paths }) }

	expose("~/.nvm", "~/link")
	w.create("shelf", "other")
	w.create("shelf", "one")
	inHome := "cd " + shell.Quote(home) + "; "
	equal(w, "what it reads", w.sh("one", `touch mine; `+inHome+"cat .nvm/node link/tool"), "nodetool")
	w.fails("one", inHome+"cat .ssh/id", inHome+"touch .nvm/node")
	for _, folder := range []string{outside, filepath.Join(home, "link")} {
		in := "cd " + shell.Quote(folder) + "; "
		w.sh("one", in+"test -e tool")
		w.fails("one", in+"cat data/admin.token", in+"test -S a", in+"test -e state/sandboxes/other")
	}

	// A folder above the home folder does not bring that along.
	expose(filepath.Dir(home))
	w.create("shelf", "above")
	w.sh("above", "test -e "+shell.Quote(filepath.Join(outside, "tool")))
	w.fails("above", inHome+"cat .ssh/id")

	expose("~/link/data")
	w.refused(second(w.Create(t.Context(), request("shelf", "greedy"), nil)), gitshelf.ErrInvalid, "cannot be exposed")
	expose("~/absent")
	w.refused(second(w.Create(t.Context(), request("shelf", "lost"), nil)), gitshelf.ErrNotFound, "take it out of expose")
}

func TestConfinement_lendsNoFileOfTheCaller(t *testing.T) {
	t.Parallel()
	w := newConfinedWorld(t)
	w.redefine("shelf", func(d *workspace.Definition) { d.Env = map[string]string{"SAMPLE": "a variable's value"} })
	w.create("shelf", "one")
	equal(w, "command lines with a variable", len(processes("cmdline", "a variable's value")), 0)

	path := filepath.Join(t.TempDir(), "ticket")
	w.writeFile(path, "the ticket")
	input, err := os.Open(path)
	w.check(err)
	defer func() { _ = input.Close() }()
	var output strings.Builder
	_, err = w.Exec(t.Context(), "one", gitshelf.Process{Args: []string{"sh", "-c", `cat; test -p /dev/stdin && printf %s "$0"`, "\xff"}, Stdin: input, Stdout: &output})
	w.check(err)
	equal(w, "what came through a pipe, and an argument", output.String(), "the ticket\xff")

	var shown screen
	_, err = w.Exec(t.Context(), "one", gitshelf.Process{Args: []string{"tty"}, Stdout: &shown, Terminal: &gitshelf.Terminal{}})
	w.check(err)
	w.contains(shown.String(), "/dev/pts/")
}

// It is not parallel, or the other tests' processes would inherit the folder too.
func TestConfinement_closesWhatItsCallerInherited(t *testing.T) {
	w := newConfinedWorld(t)
	folder := t.TempDir()
	inherited := expect.Must(syscall.Open(folder, syscall.O_RDONLY, 0))
	defer func() { _ = syscall.Close(inherited) }()
	// A low number may be taken by a descriptor that the sandbox is meant to have.
	high := expect.Must(unix.FcntlInt(uintptr(inherited), unix.F_DUPFD, 100))
	defer func() { _ = syscall.Close(high) }()
	w.create("shelf", "one")
	open := w.sh("one", "ls -l /proc/1/fd /proc/$$/fd; echo end")
	w.contains(open, "socket:")
	equal(w, "it has the folder", strings.Contains(open, folder+"\n"), false)
}

func TestConfinement_letsProcessesEndByThemselves(t *testing.T) {
	t.Parallel()
	w := newConfinedWorld(t)
	w.redefine("shelf", func(d *workspace.Definition) {
		d.Command = []string{"sh", "-c", `setsid sh -c 'trap "sleep 0.3; touch tidied; exit" TERM; touch waiting; while :; do sleep 0.1; done' &`}
	})
	work := w.create("shelf", "one").Work
	w.sh("one", "until [ -e waiting ]; do sleep 0.1; done")
	w.Vanish(t, w.options, "one")
	w.await("one", func(s gitshelf.Sandbox) bool { return s.State == gitshelf.SandboxLost })
	w.check(second(os.Stat(filepath.Join(work, "tidied"))))
	equal(w, "processes left", len(processes("environ", "GITSHELF_WORK="+w.options.StateDir)), 0)
}

func TestConfinement_forAUserWhoIsNotRoot(t *testing.T) {
	testbed.Need(t, "bwrap")
	if os.Geteuid() != 0 {
		testbed.Skip(t, "only root can become another user; the other tests run as this one")
	}
	t.Parallel()
	const someone = 4242
	home, err := os.MkdirTemp("", "confined-user") // Only root may enter t.TempDir.
	expect.NoError(t, err)
	defer func() { _ = os.RemoveAll(home) }()
	expect.NoError(t, errors.Join(os.CopyFS(home, os.DirFS(testbed.Bin(t))), os.Chown(home, someone, someone)))
	user := exec.Command("sh", "-ec", `echo 'workspaces: {bare: {}}' >gitshelf.yaml
		gitshelf workspace create bare --name one >/dev/null
		trap 'gitshelf workspace delete one >/dev/null 2>&1' EXIT
		gitshelf workspace exec one -- sh -ec 'test ! -e "$0"; bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev id -u' "$PWD/gitshelf.yaml"`)
	var said strings.Builder
	user.Dir, user.Env, user.Stderr = home, []string{"HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH")}, &said
	user.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: someone, Gid: someone}}
	if output, err := user.Output(); err != nil || string(output) != fmt.Sprintln(someone) {
		t.Errorf("a nested sandbox printed %q: %v\n%s", output, err, &said)
	}
}
