package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

// killed is the exit status of a process whose end nobody lived to report.
const killed = 128 + int(syscall.SIGKILL)

func (r Runtime) Exec(ctx context.Context, box host.Box, process host.Process) (int, error) {
	if err := r.checkRunning(ctx, box); err != nil {
		return 0, err
	}
	streams, err := openStreams(ctx, box, process)
	if err != nil {
		return 0, err
	}
	defer streams.close()
	mark := execVariable + "=" + rand.Text()
	ended, err := hold(ctx, box, process, streams, mark)
	if err != nil {
		// It may have started all the same.
		return 0, errors.Join(cmp.Or(r.checkRunning(ctx, box), err), endAll(ctx, mark))
	}
	// Remove may have swept the sandbox before the process showed.
	if err := r.checkRunning(ctx, box); err != nil {
		return 0, errors.Join(err, endAll(ctx, mark))
	}
	streams.flow()
	select {
	case status := <-ended:
		return status, streams.drain()
	case <-ctx.Done():
		streams.hangUp()
		err := endAll(context.WithoutCancel(ctx), mark)
		_ = streams.drain() // the caller has gone
		return 0, errors.Join(ctx.Err(), err)
	}
}

func (r Runtime) checkRunning(ctx context.Context, box host.Box) error {
	running, err := r.Running(ctx, box)
	if err == nil && !running {
		return refusal.New(gitshelf.ErrConflict, "sandbox %s has stopped", box.Plan.Name).Fix("see its state with: gitshelf workspace list")
	}
	return err
}

// hold starts the process under the helper, which stays as its orphans' parent.
func hold(ctx context.Context, box host.Box, process host.Process, streams *streams, mark string) (<-chan int, error) {
	report, reporter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	mode := pid1.HoldPipes
	if process.Terminal != nil {
		mode = pid1.HoldTerminal
	}
	env, args := append([]string{mark}, process.Env...), append([]string{"hold", mode}, process.Args...)
	if isConfined(box) {
		err = entryOf(box).Start(ctx, append([]string{box.Mounts.Helper}, args...), environmentOf(box, env), streams.stdin, streams.stdout, streams.stderr, reporter)
	} else {
		command := helperCommand(box, env, args...)
		command.Dir, command.ExtraFiles = process.Dir, []*os.File{reporter}
		command.Stdin, command.Stdout, command.Stderr = streams.stdin, streams.stdout, streams.stderr
		err = launch(ctx, command, mark)
	}
	if err := errors.Join(err, reporter.Close()); err != nil {
		return nil, errors.Join(err, report.Close())
	}
	ended := make(chan int, 1)
	go func() {
		var status int
		if _, err := fmt.Fscanln(report, &status); err != nil {
			status = killed
		}
		_ = report.Close()
		ended <- status
	}()
	return ended, nil
}

// endOfInput is Ctrl-D.
const endOfInput = "\x04"

func (s *streams) openTerminal(ctx context.Context, box host.Box, process host.Process) error {
	open := pty.Open
	if isConfined(box) {
		open = func() (*os.File, *os.File, error) { return entryOf(box).OpenTerminal(ctx) }
	}
	master, theirs, err := open()
	if err != nil {
		return err
	}
	s.theirs = append(s.theirs, theirs)
	if s.terminal, err = polled(master); err != nil {
		return err
	}
	s.stdin, s.stdout, s.stderr = theirs, theirs, theirs
	s.ours, s.outputs = append(s.ours, s.terminal), append(s.outputs, output{s.terminal, process.Stdout})
	s.feeds = append(s.feeds, func() { s.followSize(process.Terminal.Resized) }, func() {
		if process.Stdin != nil {
			_, _ = io.Copy(s.terminal, process.Stdin)
			_, _ = s.terminal.WriteString(endOfInput)
		}
	})
	return s.resize(process.Terminal.Size)
}

// polled replaces a file with one whose reads a deadline or Close can end.
func polled(file *os.File) (*os.File, error) {
	defer func() { _ = file.Close() }()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return socket.Adopt(fd)
}

func (s *streams) resize(size host.Size) error {
	return socket.Control(s.terminal, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	})
}

func (s *streams) followSize(resized <-chan host.Size) {
	for {
		select {
		case size, ok := <-resized:
			if !ok || s.resize(size) != nil {
				return
			}
		case <-s.done:
			return
		}
	}
}

// hangUp ends an interactive shell, which ignores SIGTERM.
func (s *streams) hangUp() {
	if s.terminal != nil {
		_ = s.terminal.Close()
	}
}
