package local

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// grace is the time that processes get to end by themselves.
	grace = 5 * time.Second
	// patience is how long after that a killed process may take to go.
	patience = 30 * time.Second
)

// process is one that has not ended.
type process struct {
	identity
	parent int
}

// identity tells a process from a later one with its id.
type identity struct {
	pid     int
	started int64
}

func hasMark(pid int, mark string) bool {
	return slices.ContainsFunc(bytes.Split(environment(pid), []byte{0}), func(pair []byte) bool { return string(pair) == mark })
}

// find returns the processes that have the mark or were seen before, and their
// descendants. It leaves out this one, which may itself run in the sandbox.
func find(mark string, seen map[identity]bool) ([]process, error) {
	all, err := processes()
	var found []process
	for _, p := range all {
		if seen[p.identity] || hasMark(p.pid, mark) {
			found = append(found, p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, p := range all {
			if p.parent == found[i].pid && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	return slices.DeleteFunc(found, func(p process) bool { return p.pid == os.Getpid() }), err
}

// endAll asks the marked processes to end, and kills those that do not.
func endAll(ctx context.Context, mark string) error {
	seen := map[identity]bool{}
	for began := time.Now(); ; time.Sleep(pollInterval) {
		left, err := find(mark, seen)
		if err != nil || len(left) == 0 {
			return err
		}
		waited := time.Since(began)
		if waited > grace+patience {
			return fmt.Errorf("process %d of the sandbox does not end", left[0].pid)
		}
		// Each may have ended since, so no error counts.
		for _, p := range left {
			if waited > grace || ctx.Err() != nil {
				_ = syscall.Kill(p.pid, syscall.SIGKILL)
			} else if !seen[p.identity] {
				_ = syscall.Kill(p.pid, syscall.SIGTERM)
				_ = syscall.Kill(p.pid, syscall.SIGCONT) // a stopped process sees no other signal
			}
			seen[p.identity] = true
		}
	}
}
