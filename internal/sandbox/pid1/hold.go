package pid1

import (
	"fmt"
	"os"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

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
