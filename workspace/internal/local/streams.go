package local

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

// maxBuffered is the most that a pipe can hold when its writer ends.
const maxBuffered = 1 << 20

// streams carry a process's input and output. The process never gets the
// caller's own output, which something that it leaves running would hold open.
type streams struct {
	stdin, stdout, stderr *os.File
	// theirs are the process's ends, and ours the others.
	theirs, ours []*os.File
	terminal     *os.File
	feeds        []func()
	outputs      []output

	copying errgroup.Group
	writing sync.Mutex
	done    chan struct{}
}

type output struct {
	from *os.File
	to   io.Writer
}

func openStreams(ctx context.Context, box host.Box, process host.Process) (s *streams, err error) {
	s = &streams{done: make(chan struct{})}
	if process.Terminal != nil {
		err = s.openTerminal(ctx, box, process)
	} else {
		err = s.openPipes(box, process)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *streams) openPipes(box host.Box, process host.Process) (err error) {
	// A confined process gets none of the caller's files. Through /proc it could open
	// one again for writing, and it could go on reading a terminal.
	if file, ok := process.Stdin.(*os.File); ok && !isConfined(box) {
		s.stdin = file
	} else if s.stdin, err = s.inputPipe(process.Stdin); err != nil {
		return err
	}
	if s.stdout, err = s.outputPipe(process.Stdout); err != nil {
		return err
	}
	s.stderr, err = s.outputPipe(process.Stderr)
	return err
}

func (s *streams) inputPipe(from io.Reader) (*os.File, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.ours = append(s.theirs, theirs), append(s.ours, ours)
	s.feeds = append(s.feeds, func() {
		if from != nil {
			_, _ = io.Copy(ours, from) // the process need not read it all
		}
		_ = ours.Close()
	})
	return theirs, nil
}

func (s *streams) outputPipe(to io.Writer) (*os.File, error) {
	ours, theirs, err := os.Pipe()
	if err == nil {
		s.theirs, s.ours, s.outputs = append(s.theirs, theirs), append(s.ours, ours), append(s.outputs, output{ours, to})
	}
	return theirs, err
}

// flow starts copying, once the process has its ends.
func (s *streams) flow() {
	closeAll(s.theirs)
	for _, feed := range s.feeds {
		go feed()
	}
	for _, out := range s.outputs {
		s.copying.Go(func() error {
			defer func() { _ = out.from.Close() }() // so that a writer is not left blocked
			return pump(lockedWriter{&s.writing, out.to}, out.from)
		})
	}
}

// drain copies what the process wrote before it ended, and waits for no more.
func (s *streams) drain() error {
	for _, out := range s.outputs {
		_ = out.from.SetReadDeadline(time.Now()) // it may have reached its end
	}
	return s.copying.Wait()
}

func pump(to io.Writer, from *os.File) error {
	_, err := io.Copy(to, struct{ io.Reader }{from})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_, err = io.Copy(to, io.LimitReader(buffered{from}, maxBuffered))
	}
	// That is how a terminal ends.
	if errors.Is(err, syscall.EIO) {
		return nil
	}
	return err
}

// buffered reads what is waiting in a file, and ends where a read would block.
type buffered struct{ file *os.File }

func (b buffered) Read(p []byte) (n int, _ error) {
	err := socket.Control(b.file, func(fd int) (err error) {
		n, err = unix.Read(fd, p)
		return err
	})
	if err != nil || n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

// lockedWriter lets the caller give one writer for both outputs.
type lockedWriter struct {
	mu *sync.Mutex
	to io.Writer
}

func (w lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}

func (s *streams) close() {
	close(s.done)
	closeAll(s.theirs)
	closeAll(s.ours)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // some are closed already
	}
}
