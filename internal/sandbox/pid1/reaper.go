package pid1

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// Exit statuses, as a shell gives them.
const (
	notRunnable = 126
	notFound    = 127
	signalled   = 128
)

// reaper waits for every child of this process, which therefore cannot use os/exec.
type reaper struct {
	mu      sync.Mutex
	started map[int]chan<- int
	// childless is signalled whenever the last child has ended.
	childless chan struct{}
}

func adoptOrphans() *reaper {
	becomeSubreaper()
	r := &reaper{started: map[int]chan<- int{}, childless: make(chan struct{}, 1)}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go func() {
		for range ended {
			r.reap()
		}
	}()
	return r
}

func (r *reaper) start(args []string, attributes *os.ProcAttr) (pid int, ended <-chan int, err error) {
	if attributes.Dir != "" {
		// A relative program is looked up from there.
		if err := os.Chdir(attributes.Dir); err != nil {
			return 0, nil, err
		}
	}
	program, err := exec.LookPath(args[0])
	if err != nil {
		return 0, nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	child, err := os.StartProcess(program, args, attributes)
	if err != nil {
		return 0, nil, err
	}
	status := make(chan int, 1)
	r.started[child.Pid] = status
	return child.Pid, status, nil
}

func (r *reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			select {
			case r.childless <- struct{}{}:
			default:
			}
			return
		case pid == 0:
			return
		case r.started[pid] != nil:
			r.started[pid] <- shellStatus(status)
			delete(r.started, pid)
		}
	}
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return signalled + int(status.Signal())
	}
	return status.ExitStatus()
}

func cannotRun(program string, err error) int {
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	fmt.Fprintf(os.Stderr, "gitshelf-sandbox: run %q: %v\n", program, err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintln(os.Stderr, "fix: install it in the workspace's image; for a local sandbox, put it on PATH, list its folder in expose, and create the sandbox again")
		return notFound
	}
	return notRunnable
}
