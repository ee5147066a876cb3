// Package pid1 is a sandbox's first process. It relays to the host, starts the
// workspace's command once all is attached, has the work saved, and waits for orphans.
package pid1

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/relay"
)

const (
	pollInterval = 50 * time.Millisecond
	// grace is the time that the command gets to end by itself.
	grace = 5 * time.Second
)

// Run stays until ctx ends, so that a sandbox outlives its command.
func Run(ctx context.Context, spec sandbox.Spec) error { return run(ctx, spec, adoptOrphans()) }

func run(ctx context.Context, spec sandbox.Spec, children *reaper) error {
	// The command may need the server while it ends.
	if err := relay.Listen(context.WithoutCancel(ctx), spec.Relays); err != nil {
		return err
	}
	if err := mark(spec, listening); err != nil {
		return err
	}
	saves := make(chan struct{})
	go func() {
		defer close(saves)
		keepSaving(ctx, spec, children)
	}()
	if len(spec.Command) > 0 && await(ctx, spec, attached) == nil {
		if err := runOnce(ctx, spec, children); err != nil {
			fmt.Fprintln(os.Stderr, "gitshelf-sandbox:", err)
		}
	}
	<-ctx.Done()
	<-saves
	if !spec.ParkOnExit || spec.Shelf == nil {
		return nil
	}
	endOthers()
	return finishPatiently(spec, children)
}

// Idle is the first process of a container that waits for execs. It runs command, if
// there is one, and fails when that ends, so that the container is started again.
func Idle(ctx context.Context, command []string) (err error) {
	children := adoptOrphans()
	var ended <-chan int
	if len(command) > 0 {
		if _, ended, err = children.start(command, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}); err != nil {
			return err
		}
	}
	select {
	case <-ctx.Done():
		return nil
	case status := <-ended:
		return fmt.Errorf("%s ended with status %d", command[0], status)
	}
}

// overseenGrace leaves most of a pod's minute to its sidecar's last save.
const overseenGrace = 15 * time.Second

// Oversee is the first process of a container whose sidecar saves its work, and returns the command's status.
// As PID 1 the command would ignore SIGTERM, and a kubelet stops a sidecar only after the other containers.
func Oversee(ctx context.Context, command []string) int {
	_, ended, err := adoptOrphans().start(command, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return cannotRun(command[0], err)
	}
	return awaitStatus(ctx, ended, overseenGrace, func() {
		if os.Getpid() == 1 {
			_ = syscall.Kill(-1, syscall.SIGTERM) // All may have ended.
		}
	})
}

// runOnce keeps a container that was killed and came back from repeating the command's work.
func runOnce(ctx context.Context, spec sandbox.Spec, children *reaper) error {
	switch {
	case ExitStatus(spec.Scratch, spec.Start) != nil:
		return nil
	case isMarked(spec, commanded):
		status := *cmp.Or(readExit(spec.Scratch, endedFile, spec.Start), new(signalled+int(syscall.SIGKILL)))
		err := recordExit(spec, exitFile, status)
		keepReporting(ctx, spec, children, status)
		return err
	}
	if err := mark(spec, commanded); err != nil {
		fmt.Fprintln(os.Stderr, "gitshelf-sandbox:", err)
	}
	return announceExit(ctx, spec, children, runCommand(ctx, spec, children))
}

func runCommand(ctx context.Context, spec sandbox.Spec, children *reaper) int {
	pid, ended, err := children.start(spec.Command, &os.ProcAttr{
		Dir: spec.Work, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return cannotRun(spec.Command[0], err)
	}
	return awaitStatus(ctx, ended, grace, func() {
		_ = syscall.Kill(-pid, syscall.SIGTERM) // it may have ended
	})
}

// awaitStatus returns a command's. Once ctx ends it calls terminate, and waits only for the grace.
func awaitStatus(ctx context.Context, ended <-chan int, grace time.Duration, terminate func()) int {
	select {
	case status := <-ended:
		return status
	case <-ctx.Done():
	}
	terminate()
	select {
	case status := <-ended:
		return status
	case <-time.After(grace):
		return signalled + int(syscall.SIGKILL)
	}
}

// statusDescriptor is the pipe on which Hold reports.
const statusDescriptor = 3

// What Hold gives its command as the first argument says.
const (
	HoldPipes    = "pipes"
	HoldTerminal = "terminal"
)

// Hold runs a command in a sandbox that has no container, and writes its exit
// status to descriptor 3. It then stays as the parent of whatever the command
// left running, so that removing the sandbox finds all of that.
func Hold(args []string) error {
	if len(args) < 2 {
		return refusal.Failure("hold is for the local executor").Fix("run the command by itself")
	}
	syscall.CloseOnExec(statusDescriptor)
	report := os.NewFile(statusDescriptor, "status")
	children := adoptOrphans()
	streams := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	_, ended, err := children.start(args[1:], &os.ProcAttr{
		Files: streams, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: args[0] == HoldTerminal},
	})
	if err != nil {
		_, err := fmt.Fprintln(report, cannotRun(args[1], err))
		return err
	}
	for _, stream := range streams {
		_ = stream.Close() // its other end must see the command close it
	}
	fmt.Fprintln(report, <-ended)
	<-children.childless
	return nil
}

// endOthers ends every other process of the container. Only its PID 1 may, as
// anywhere else that would be all of the user's processes.
func endOthers() {
	if os.Getpid() != 1 {
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		// The call fails once no process is left.
		err := syscall.Kill(-1, signal)
		for began := time.Now(); err == nil && time.Since(began) < grace; err = syscall.Kill(-1, 0) {
			time.Sleep(pollInterval)
		}
	}
}
