// Package container is what the helper does for an engine that runs it in a
// container: it starts and stops exec'd processes, and hands folders over.
package container

import (
	"bytes"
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
)

// execVariable marks a process and all that it starts.
const execVariable = "GITSHELF_EXEC"

// stopGrace is how long git gets to remove its lock files.
const stopGrace = 5 * time.Second

// The statuses that a shell gives.
const (
	cannotRun = 126
	notFound  = 127
)

// Supervise takes "[--framed] ID [NAME=VALUE]... -- COMMAND...", and runs that command,
// or "--stop ID", and ends it with its children. An engine cannot signal what it exec'd.
func Supervise(args []string) (status int, err error) {
	switch {
	case len(args) == 2 && args[0] == "--stop":
		stop(execVariable + "=" + args[1])
		return 0, nil
	case len(args) > 0 && args[0] == FramedFlag:
		return 0, serveFrames(func(stdin *os.File, stdout, stderr io.Writer) int {
			program, command, status, err := prepare(args[1:])
			if err == nil {
				status, err = runPiped(program, command, stdin, stdout, stderr)
			}
			if err != nil {
				fmt.Fprintln(stderr, "gitshelf-sandbox:", err)
			}
			return status
		})
	}
	program, command, status, err := prepare(args)
	if err != nil {
		return status, err
	}
	return cannotRun, fmt.Errorf("run %q: %w", command[0], syscall.Exec(program, command, os.Environ()))
}

// prepare sets the variables and finds the program. status goes with a failure.
func prepare(args []string) (program string, command []string, status int, err error) {
	dashes := slices.Index(args, "--")
	if dashes < 1 || dashes == len(args)-1 {
		return "", nil, 1, errors.New("supervise takes ID [NAME=VALUE]... -- COMMAND, or --stop ID")
	}
	for _, pair := range slices.Concat(args[1:dashes], []string{execVariable + "=" + args[0]}) {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return "", nil, cannotRun, fmt.Errorf("set the variable %q: %w", name, err)
		}
	}
	command = args[dashes+1:]
	program, err = exec.LookPath(command[0])
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "", nil, notFound, refusal.Failure("the sandbox has no program %q", command[0]).
			Fix("add it to the workspace's image, or give its path")
	}
	return program, command, cannotRun, err
}

func stop(mark string) {
	// An interactive shell ignores the first, and ends at the second.
	signalMarked(mark, syscall.SIGTERM)
	signalMarked(mark, syscall.SIGHUP)
	for start := time.Now(); time.Since(start) < stopGrace && signalMarked(mark, 0); {
		time.Sleep(stopGrace / 100)
	}
	signalMarked(mark, syscall.SIGKILL)
}

// signalMarked reports whether there was any process to signal.
func signalMarked(mark string, signal syscall.Signal) (found bool) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		environment, _ := os.ReadFile(filepath.Join("/proc", process.Name(), "environ"))
		if bytes.Contains(environment, []byte(mark+"\x00")) && syscall.Kill(pid, signal) == nil {
			found = true
		}
	}
	return found
}
