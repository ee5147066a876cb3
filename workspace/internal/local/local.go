// Package local runs a sandbox's processes under the caller's own user. Bubblewrap
// confines them, unless the plan has no confinement.
//
// A process belongs to a sandbox if its environment has the sandbox's mark, or
// it descends from one that has. No process id is ever trusted by itself.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

const (
	boxVariable  = "GITSHELF_LOCAL_BOX"
	execVariable = "GITSHELF_LOCAL_EXEC"
	pollInterval = 10 * time.Millisecond
)

// inherited are the caller's variables that a sandbox gets.
var inherited = []string{"LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "USER", "LOGNAME"}

// Runtime is the local executor's.
type Runtime struct{}

var _ host.Runtime = Runtime{}

func (Runtime) Check(ctx context.Context, p plan.Plan) error {
	if _, err := exec.LookPath("git"); err != nil {
		return refusal.Invalid("git is not on PATH").Fix("install git 2.39 or newer")
	}
	if p.Confinement != nil {
		if err := CheckConfinement(ctx, *p.Confinement); err != nil {
			return err
		}
	}
	if p.WorkGroup == nil || os.Geteuid() == 0 || *p.WorkGroup == os.Getegid() {
		return nil
	}
	groups, err := os.Getgroups()
	if err == nil && !slices.Contains(groups, *p.WorkGroup) {
		return refusal.Invalid("workGroup is %d, and the local executor can give files only to a group of your own", *p.WorkGroup).
			Fix("set workGroup: %d, or leave it out", os.Getegid())
	}
	return err
}

func (Runtime) View(box host.Box) host.Mounts { return box.Mounts }

func (Runtime) SharesLoopback() bool { return true }

func pidFile(box host.Box) string { return filepath.Join(box.Dir, "first.pid") }
func logFile(box host.Box) string { return filepath.Join(box.Dir, "output.log") }
func tempDir(box host.Box) string { return filepath.Join(box.Mounts.Scratch, "tmp") }
func markOf(box host.Box) string  { return boxVariable + "=" + box.ID }

func (Runtime) Start(ctx context.Context, box host.Box, _ io.Writer) error {
	if err := prepareFolders(box); err != nil {
		return err
	}
	log, err := os.OpenFile(logFile(box), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	start := startUnconfined
	if isConfined(box) {
		start = startConfined
	}
	pid, err := start(ctx, box, log)
	if err != nil {
		return err
	}
	return os.WriteFile(pidFile(box), []byte(strconv.Itoa(pid)), 0o600)
}

func isConfined(box host.Box) bool { return box.Plan.Confinement != nil }

func startUnconfined(ctx context.Context, box host.Box, log *os.File) (pid int, err error) {
	first := helperCommand(box, nil, "run")
	first.Dir, first.Stdout, first.Stderr = box.Mounts.Work, log, log
	if err := launch(ctx, first, markOf(box)); err != nil {
		return 0, err
	}
	return first.Process.Pid, nil
}

func prepareFolders(box host.Box) error {
	if err := os.MkdirAll(tempDir(box), 0o700); err != nil || box.Plan.WorkGroup == nil {
		return err
	}
	if err := os.Chown(box.Mounts.Work, -1, *box.Plan.WorkGroup); err != nil {
		return err
	}
	return os.Chmod(box.Mounts.Work, fs.ModeSetgid|0o775)
}

func helperCommand(box host.Box, env []string, args ...string) *exec.Cmd {
	command := exec.Command(box.Mounts.Helper, args...)
	command.Env = environmentOf(box, env)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command
}

// environmentOf returns a process's variables. Of two with one name, it keeps the later.
func environmentOf(box host.Box, own []string) []string {
	env := []string{
		"PATH=" + filepath.Dir(box.Mounts.Helper) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"TMPDIR=" + tempDir(box),
		// The machine's settings may name a helper that holds the user's own credentials.
		"GIT_CONFIG_NOSYSTEM=1",
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return (&exec.Cmd{Env: slices.Concat(env, box.Env, own, []string{markOf(box)})}).Environ()
}

// launch returns once the process can be found by its mark, or has ended.
func launch(ctx context.Context, command *exec.Cmd, mark string) error {
	if err := command.Start(); err != nil {
		return fmt.Errorf("start the sandbox's helper: %w", err)
	}
	ended := make(chan struct{})
	go func() { _ = command.Wait(); close(ended) }()
	for !hasMark(command.Process.Pid, mark) {
		select {
		case <-ended:
			return nil
		case <-ctx.Done():
			return errors.Join(ctx.Err(), command.Process.Kill())
		case <-time.After(time.Millisecond):
		}
	}
	return nil
}

func (Runtime) Running(_ context.Context, box host.Box) (bool, error) {
	text, err := os.ReadFile(pidFile(box))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid > 0 && hasMark(pid, markOf(box)), err
}

func (Runtime) Logs(_ context.Context, box host.Box, w io.Writer) error {
	log, err := os.Open(logFile(box))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(w, log)
	return errors.Join(err, log.Close())
}

func (Runtime) Remove(ctx context.Context, box host.Box) error {
	// From here on Exec ends what it starts, so no process escapes the sweep.
	if err := os.RemoveAll(pidFile(box)); err != nil {
		return err
	}
	if err := endAll(ctx, markOf(box)); err != nil {
		return err
	}
	return os.RemoveAll(logFile(box))
}

// Reclaim has nothing to do, as the folders never changed hands.
func (Runtime) Reclaim(context.Context, host.Box) error { return nil }
