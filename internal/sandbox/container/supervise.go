// Package container is what the helper does for an engine that runs it in a
// container: it starts and stops exec'd processes, and hands folders over.
package container

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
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

// Supervise takes "ID [NAME=VALUE]... -- COMMAND...", and runs that command, or
// "--stop ID", and ends it with its children. An engine cannot signal what it exec'd.
func Supervise(args []string) (status int, err error) {
	dashes := slices.Index(args, "--")
	switch {
	case len(args) == 2 && args[0] == "--stop":
		stop(execVariable + "=" + args[1])
		return 0, nil
	case dashes < 1 || dashes == len(args)-1:
		return 1, errors.New("supervise takes ID [NAME=VALUE]... -- COMMAND, or --stop ID")
	}
	for _, pair := range slices.Concat(args[1:dashes], []string{execVariable + "=" + args[0]}) {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return cannotRun, fmt.Errorf("set the variable %q: %w", name, err)
		}
	}
	command := args[dashes+1:]
	program, err := exec.LookPath(command[0])
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return notFound, fmt.Errorf("the sandbox has no program %q\nfix: add it to the workspace's image, or give its path", command[0])
	}
	switch {
	case err != nil:
	case term.IsTerminal(syscall.Stdout):
		err = syscall.Exec(program, command, os.Environ())
	default:
		if status, err = runPiped(program, command); err == nil {
			return status, nil
		}
	}
	return cannotRun, fmt.Errorf("run %q: %w", command[0], err)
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
