package container

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// FramedFlag makes Supervise carry a process's streams and status as frames, on
// its own stdin and stdout, to Converse. client-go takes an exec that ends with
// no status for a success, and containerd ends none while its output is held open.
const FramedFlag = "--framed"

// hangUpPatience is how long the status gets to reach the other side.
const hangUpPatience = time.Minute

type frameKind int

const (
	input frameKind = iota + 1
	endOfInput
	standardOutput
	standardError
	exit
)

type frame struct {
	Kind   frameKind
	Data   []byte
	Status int
}

// framer sends frames from any goroutine.
type framer struct {
	mu  sync.Mutex
	out *gob.Encoder
}

func (f *framer) send(next frame) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.out.Encode(next)
}

type frameWriter struct {
	*framer
	kind frameKind
}

func (w frameWriter) Write(p []byte) (int, error) {
	return len(p), w.send(frame{Kind: w.kind, Data: p})
}

// serveFrames runs the process, and ends only when the other side has hung up.
func serveFrames(run func(stdin *os.File, stdout, stderr io.Writer) int) error {
	stdin, toStdin, err := os.Pipe()
	if err != nil {
		return err
	}
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		defer func() { _ = toStdin.Close() }()
		for in, next := gob.NewDecoder(os.Stdin), (frame{}); in.Decode(&next) == nil; next = (frame{}) {
			// A process need not read its input.
			_, _ = toStdin.Write(next.Data)
			if next.Kind == endOfInput {
				_ = toStdin.Close()
			}
		}
	}()
	f := &framer{out: gob.NewEncoder(os.Stdout)}
	status := run(stdin, frameWriter{f, standardOutput}, frameWriter{f, standardError})
	_ = toStdin.Close()
	if err := f.send(frame{Kind: exit, Status: status}); err != nil {
		return err
	}
	select {
	case <-hungUp:
	case <-time.After(hangUpPatience):
	}
	return nil
}

// Converse is the other side of FramedFlag. It returns the process's status, and
// the caller then hangs up. stdin may be nil.
func Converse(toHelper io.Writer, fromHelper, stdin io.Reader, stdout, stderr io.Writer) (status int, err error) {
	go func() {
		// These fail once the process has ended.
		f := &framer{out: gob.NewEncoder(toHelper)}
		if stdin != nil {
			_, _ = io.Copy(frameWriter{f, input}, struct{ io.Reader }{stdin})
		}
		_ = f.send(frame{Kind: endOfInput})
	}()
	for in := gob.NewDecoder(fromHelper); err == nil; {
		var next frame
		switch err = in.Decode(&next); {
		case err != nil:
			return 0, fmt.Errorf("the connection to the process ended before it did: %w", err)
		case next.Kind == exit:
			return next.Status, nil
		case next.Kind == standardOutput:
			_, err = stdout.Write(next.Data)
		case next.Kind == standardError:
			_, err = stderr.Write(next.Data)
		default:
			err = refusal.Failure("the sandbox's helper speaks another protocol").
				Fix("use the gitshelf release that the cluster runs")
		}
	}
	return 0, err
}

const (
	// lateOutput is how long what the command left running may go on writing.
	lateOutput = time.Second
	// maxPipeBytes is the most that Linux lets a pipe hold.
	maxPipeBytes = 1 << 20
	signalled    = 128
)

// runPiped ends with the command, though a process that it left running holds its output open.
func runPiped(program string, args []string, stdin *os.File, out, errOut io.Writer) (status int, err error) {
	stdout, toStdout, outErr := os.Pipe()
	stderr, toStderr, errErr := os.Pipe()
	if err := errors.Join(outErr, errErr); err != nil {
		return cannotRun, err
	}
	process, err := os.StartProcess(program, args, &os.ProcAttr{Files: []*os.File{stdin, toStdout, toStderr}})
	if err := errors.Join(err, stdin.Close(), toStdout.Close(), toStderr.Close()); err != nil {
		return cannotRun, err
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(out, stdout) })
	passing.Go(func() { pass(errOut, stderr) })
	state, err := process.Wait()
	if deadline := time.Now().Add(lateOutput); err == nil {
		err = errors.Join(stdout.SetReadDeadline(deadline), stderr.SetReadDeadline(deadline))
	}
	if err != nil {
		return cannotRun, err
	}
	passing.Wait()
	if ended := state.Sys().(syscall.WaitStatus); ended.Signaled() {
		return signalled + int(ended.Signal()), nil
	}
	return state.ExitCode(), nil
}

// pass copies until the pipe ends or its deadline comes, and then what it still
// holds, which a slow reader would otherwise lose.
func pass(to io.Writer, pipe *os.File) {
	if _, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{pipe}); !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		rest := make([]byte, maxPipeBytes)
		if n, err := syscall.Read(int(fd), rest); err == nil {
			_, _ = to.Write(rest[:n])
		}
	})
}
