package container

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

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
