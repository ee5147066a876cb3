// Package pid1 is a sandbox's first process. It relays to the host, starts the
// workspace's command once all is attached, and waits for orphans.
package pid1

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/relay"
)

const (
	pollInterval = 50 * time.Millisecond
	// grace is the time that the command gets to end by itself.
	grace = 5 * time.Second
)

// Run stays until ctx ends, so that a sandbox outlives its command.
func Run(ctx context.Context, spec sandbox.Spec) error {
	children := adoptOrphans()
	// The command may need the server while it ends.
	if err := relay.Listen(context.WithoutCancel(ctx), spec.Relays); err != nil {
		return err
	}
	if err := mark(spec, listening); err != nil {
		return err
	}
	if len(spec.Command) > 0 && await(ctx, spec, attached) == nil {
		if err := runOnce(ctx, spec, children); err != nil {
			fmt.Fprintln(os.Stderr, "gitshelf-sandbox:", err)
		}
	}
	<-ctx.Done()
	if !spec.ParkOnExit || spec.Shelf == nil {
		return nil
	}
	endOthers()
	return parkPatiently(spec, children)
}

// Idle is the first process of a container that only waits for execs.
func Idle(ctx context.Context) {
	adoptOrphans()
	<-ctx.Done()
}

// runOnce keeps a container that was killed and came back from repeating the command's work.
func runOnce(ctx context.Context, spec sandbox.Spec, children *reaper) error {
	switch {
	case ExitStatus(spec.Scratch, spec.Start) != nil:
		return nil
	case isMarked(spec, commanded):
		return recordExit(spec, signalled+int(syscall.SIGKILL))
	}
	if err := mark(spec, commanded); err != nil {
		fmt.Fprintln(os.Stderr, "gitshelf-sandbox:", err)
	}
	return recordExit(spec, runCommand(ctx, spec, children))
}

func runCommand(ctx context.Context, spec sandbox.Spec, children *reaper) int {
	pid, ended, err := children.start(spec.Command, &os.ProcAttr{
		Dir: spec.Work, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return cannotRun(spec.Command[0], err)
	}
	select {
	case status := <-ended:
		return status
	case <-ctx.Done():
	}
	_ = syscall.Kill(-pid, syscall.SIGTERM) // it may have ended
	select {
	case status := <-ended:
		return status
	case <-time.After(grace):
		return signalled + int(syscall.SIGKILL)
	}
}
