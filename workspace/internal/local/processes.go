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
type process struct{ pid, parent int }

func hasMark(pid int, mark string) bool {
	return slices.ContainsFunc(bytes.Split(environment(pid), []byte{0}), func(pair []byte) bool { return string(pair) == mark })
}

// marked returns the processes with the mark, and their descendants. A process
// that runs in the sandbox may be the one that removes it, so it is left out.
func marked(mark string) ([]process, error) {
	all, err := processes()
	var found []process
	for _, p := range all {
		if hasMark(p.pid, mark) {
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

// endAll asks the marked processes to end, and then kills them. A process that
// has children is killed only after them, as they may be found only through it.
func endAll(ctx context.Context, mark string) error {
	asked := map[int]bool{}
	for began := time.Now(); ; time.Sleep(pollInterval) {
		left, err := marked(mark)
		if err != nil || len(left) == 0 {
			return err
		}
		waited := time.Since(began)
		if waited > grace+patience {
			return fmt.Errorf("process %d of the sandbox does not end", left[0].pid)
		}
		for _, p := range left {
			switch {
			case waited > grace || ctx.Err() != nil:
				if !isRootOfOthers(p, left) {
					_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have ended
				}
			case !asked[p.pid]:
				asked[p.pid] = true

				_ = syscall.Kill(p.pid, syscall.SIGTERM)
				_ = syscall.Kill(p.pid, syscall.SIGCONT) // a stopped process sees no other signal
			}
		}
	}
}

func isRootOfOthers(p process, all []process) bool {
	isParent := slices.ContainsFunc(all, func(other process) bool { return other.parent == p.pid })
	isChild := slices.ContainsFunc(all, func(other process) bool { return other.pid == p.parent })
	return isParent && !isChild
}
