package local

import (
	"errors"
	"io"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

// endOfInput is Ctrl-D.
const endOfInput = "\x04"

func (s *streams) openTerminal(process host.Process) error {
	master, theirs, err := pty.Open()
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
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

func (s *streams) resize(size host.Size) error {
	return control(s.terminal, func(fd int) error {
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
