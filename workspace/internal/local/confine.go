package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

const (
	bubblewrap   = "bwrap"
	alternatives = "or set executor: docker in gitshelf.yaml\nor, for an agent that may read all that you can, set isolation: none"
	// nobody is whom root appears as. A nested bubblewrap that ran as root would need capabilities.
	nobody = "65534"
)

func entryOf(box host.Box) pid1.Entry { return pid1.Entry(filepath.Join(box.Dir, "entry.sock")) }

// CheckConfinement says what keeps this machine from confining a sandbox, by trying it.
func CheckConfinement(ctx context.Context, confinement plan.Confinement) error {
	if runtime.GOOS != "linux" {
		return cannotConfine("it needs Linux").Fix("on Linux, install bubblewrap: apt-get install bubblewrap\n%s", alternatives)
	}
	if _, err := exec.LookPath(bubblewrap); err != nil {
		return cannotConfine("bubblewrap is not installed").
			Fix("install it: apt-get install bubblewrap, or dnf install bubblewrap\n%s", alternatives)
	}
	const noGit = 3
	script := fmt.Sprintf("command -v git || exit %d", noGit)
	probe := exec.CommandContext(ctx, bubblewrap, slices.Concat(confining(systemView(confinement)), []string{"--", "/bin/sh", "-c", script})...)
	var said bytes.Buffer
	probe.Dir, probe.Env, probe.Stderr = "/", []string{"PATH=" + os.Getenv("PATH")}, &said
	switch err := probe.Run(); {
	case err == nil, ctx.Err() != nil:
		return ctx.Err()
	case probe.ProcessState.ExitCode() == noGit:
		git, _ := exec.LookPath("git")
		return refusal.Invalid("git is at %s, which a confined sandbox does not see", git).
			Fix("add the folder that it is installed in to the workspace's expose, or install git under /usr or /opt")
	default:
		return cannotConfine(fmt.Sprintf("bubblewrap fails here (%v): %s", err, strings.TrimSpace(said.String()))).
			Fix("install your system's own (apt-get install bubblewrap) and allow it user namespaces, which containers and AppArmor may deny\n%s", alternatives)
	}
}

func cannotConfine(why string) refusal.Draft {
	return refusal.New(gitshelf.ErrUnavailable, "the local executor cannot confine a sandbox: %s", why)
}

// confining returns bubblewrap's options. The network stays the host's.
func confining(files view) []string {
	args := []string{"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--as-pid-1", "--new-session"}
	if os.Geteuid() == 0 {
		args = append(args, "--cap-drop", "ALL", "--uid", nobody)
	}
	return append(args, files.args()...)
}

// startConfined starts the first process under bubblewrap, and returns bubblewrap's id.
func startConfined(ctx context.Context, box host.Box, log *os.File) (pid int, err error) {
	all := confinedOptions(box)
	// A NUL ends an option, so what followed it would be taken for the next.
	if slices.ContainsFunc(all, func(option string) bool { return strings.Contains(option, "\x00") }) {
		return 0, refusal.Invalid("a variable or path of the sandbox holds a NUL").Fix("take it out")
	}
	entry, err := socket.ListenUnix(string(entryOf(box)))
	if err != nil {
		return 0, fmt.Errorf("make the sandbox's entry: %w", err)
	}
	options, toOptions, err := os.Pipe()
	if err != nil {
		return 0, errors.Join(err, entry.Close())
	}
	go func() {
		_, _ = io.WriteString(toOptions, strings.Join(all, "\x00")+"\x00") // fails if bubblewrap does
		_ = toOptions.Close()
	}()
	first := exec.Command(bubblewrap, "--args", "4", "--", box.Mounts.Helper, pid1.ConfinedCommand)
	first.ExtraFiles = []*os.File{entry, options}
	first.Dir, first.Env, first.Stdout, first.Stderr = "/", []string{markOf(box)}, log, log
	first.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Only the process's own group has a name inside.
	if group := box.Plan.WorkGroup; group != nil && os.Geteuid() == 0 {
		first.SysProcAttr.Credential = &syscall.Credential{Gid: uint32(*group)}
	}
	if err := errors.Join(launch(ctx, first, markOf(box)), entry.Close(), options.Close()); err != nil {
		return 0, err
	}
	if err := entryOf(box).Ping(ctx); err != nil {
		said, _ := os.ReadFile(logFile(box)) // It only adds to the error.
		return 0, errors.Join(ctx.Err(), refusal.New(gitshelf.ErrUnavailable, "the sandbox did not start: %v\n%.2000s", err, bytes.TrimSpace(said)).
			Fix("see that gitshelf and gitshelf-sandbox are of one release, and that each path in expose is there"))
	}
	return first.Process.Pid, nil
}

// confinedOptions go through a pipe, so that the variables are on no command line.
// Nor are they bubblewrap's own, where one such as LD_PRELOAD would act on the host.
func confinedOptions(box host.Box) []string {
	files := systemView(*box.Plan.Confinement)
	files.add(box.Mounts)
	options := append(confining(files), "--chdir", box.Mounts.Work)
	for _, pair := range environmentOf(box, nil) {
		name, value, _ := strings.Cut(pair, "=")
		options = append(options, "--setenv", name, value)
	}
	return options
}
