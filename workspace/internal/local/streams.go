package local

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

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

func openStreams(process host.Process) (*streams, error) {
	s := &streams{done: make(chan struct{})}
	open := s.openPipes
	if process.Terminal != nil {
		open = s.openTerminal
	}
	if err := open(process); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *streams) openPipes(process host.Process) (err error) {
	if s.stdin, err = s.inputPipe(process.Stdin); err != nil {
		return err
	}
	if s.stdout, err = s.outputPipe(process.Stdout); err != nil {
		return err
	}
	s.stderr, err = s.outputPipe(process.Stderr)
	return err
}

func (s *streams) inputPipe(from io.Reader) (*os.File, error) {
	if file, ok := from.(*os.File); ok {
		return file, nil
	}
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

func control(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	return errors.Join(raw.Control(func(fd uintptr) { useErr = use(int(fd)) }), useErr)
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
	err := control(b.file, func(fd int) (err error) {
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
