package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

const (
	// stopTimeout bounds the ending of a process whose context has ended.
	stopTimeout = 15 * time.Second
	// endOfInput is Ctrl-D.
	endOfInput = "\x04"
	// signalled is what a shell adds to a signal's number.
	signalled = 128
)

// Exec implements host.Runtime.
func (r *Runtime) Exec(ctx context.Context, box host.Box, process host.Process) (status int, err error) {
	id := rand.Text()
	variables := newVariables(box.Env, process.Env)
	cmd := exec.Command("docker", engineOf(box).args(execArgs(box, process, id, variables)...)...)
	release, err := variables.giveTo(cmd)
	if err != nil {
		return 0, err
	}
	defer release()
	start := startPiped
	if process.Terminal != nil {
		start = startOnTerminal
	}
	wait, err := start(cmd, process)
	if err != nil {
		return 0, fmt.Errorf("start docker exec: %w", err)
	}
	ended := make(chan struct{})
	var waitErr error
	go func() { waitErr = wait(); close(ended) }()
	select {
	case <-ended:
		err = waitErr
	case <-ctx.Done():
		stop(context.WithoutCancel(ctx), box, id, cmd, ended)
		return 0, ctx.Err()
	}
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return 0, err
	}
	// A signal ends docker when its reader has gone, and the process would run on.
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		signalStop(ctx, box, id)
		return signalled + int(status.Signal()), nil
	}
	// docker's own failure has a status too.
	if running, err := r.Running(ctx, box); err != nil || !running {
		return 0, cmp.Or[error](err, refusal.New(gitshelf.ErrConflict, "the container of sandbox %s has stopped", box.Plan.Name).
			Fix("start it again: gitshelf workspace resume %s", box.Plan.Name))
	}
	return exit.ExitCode(), nil
}

func execArgs(box host.Box, process host.Process, id string, variables variables) []string {
	args := []string{"exec", "--workdir", cmp.Or(process.Dir, sandbox.WorkDir)}
	if process.Stdin != nil || process.Terminal != nil {
		args = append(args, "--interactive")
	}
	if process.Terminal != nil {
		// docker would otherwise swallow Ctrl-P, the first of its keys to detach.
		args = append(args, "--tty", "--detach-keys", "ctrl-^,ctrl-^,ctrl-^")
	}
	return slices.Concat(args, variables.args(), []string{containerName(box), helperFile, "supervise", id, "--"}, process.Args)
}

// stop tries until the process has ended, as it may not have started yet.
func stop(ctx context.Context, box host.Box, id string, cmd *exec.Cmd, ended <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for ctx.Err() == nil {
		signalStop(ctx, box, id)
		select {
		case <-ended:
			return
		case <-time.After(time.Second):
		}
	}
	_ = cmd.Process.Kill()
	<-ended
}

func signalStop(ctx context.Context, box host.Box, id string) {
	_, _ = engineOf(box).output(ctx, "exec", containerName(box), helperFile, "supervise", "--stop", id) // fails if the container has gone
}

func startPiped(cmd *exec.Cmd, process host.Process) (wait func() error, err error) {
	cmd.Stdout, cmd.Stderr = process.Stdout, process.Stderr
	// Ctrl-C must reach us alone: docker would go, and leave the process running.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if process.Stdin != nil {
		// Copied here, since Wait would wait for a reader that has nothing more to say.
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return nil, err
		}
		go func() { _, _ = io.Copy(stdin, process.Stdin); _ = stdin.Close() }()
	}
	return cmd.Wait, cmd.Start()
}

// startOnTerminal gives docker a terminal of its own, whose size it follows.
func startOnTerminal(cmd *exec.Cmd, process host.Process) (wait func() error, err error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, theirs
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	// Raw from the start, or what is typed early would be echoed twice.
	_, err = term.MakeRaw(int(theirs.Fd()))
	if err == nil {
		err = resize(ours, process.Terminal.Size)
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	if process.Stdin != nil {
		go func() { _, _ = io.Copy(ours, io.MultiReader(process.Stdin, strings.NewReader(endOfInput))) }()
	}
	return func() error {
		defer func() { _ = ours.Close() }()
		drained := make(chan struct{})
		// The copy ends, with an error, when docker has closed its side.
		go func() { _, _ = io.Copy(cmp.Or(process.Stdout, io.Discard), ours); close(drained) }()
		for resized := process.Terminal.Resized; ; {
			select {
			case size, open := <-resized:
				if !open || resize(ours, size) != nil {
					resized = nil
				}
			case <-drained:
				return cmd.Wait()
			}
		}
	}, nil
}

func resize(terminal *os.File, size host.Size) error {
	return pty.Setsize(terminal, &pty.Winsize{Rows: size.Rows, Cols: size.Columns})
}
