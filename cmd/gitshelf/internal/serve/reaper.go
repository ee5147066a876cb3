package serve

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// serveUnderReaper is what PID 1 does in place of serving. Orphans, such as the
// children of a git that was stopped, become its children, and stay zombies
// until it waits for them. The server cannot wait for any child without taking
// exit statuses from os/exec, so it runs one level down.
func serveUnderReaper() error {
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	code, err := reap(program, os.Args)
	if err == nil && code != 0 {
		os.Exit(code) // the server has said why
	}
	return err
}

// reap runs a program, passes signals on to it, and waits for every child until
// that one ends. It returns the exit code as a shell would.
func reap(program string, args []string) (int, error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)

	child, err := os.StartProcess(program, args, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		// In the terminal's group it would get Ctrl-C twice, and not drain.
		Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("start the server: %w", err)
	}
	go func() {
		for received := range signals {
			_ = child.Signal(received) // it has ended
		}
	}()
	return waitForAllUntil(child.Pid)
}

func waitForAllUntil(last int) (int, error) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, fmt.Errorf("wait for the server: %w", err)
		case pid == last && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == last:
			return status.ExitStatus(), nil
		}
	}
}
