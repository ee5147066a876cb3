package pid1

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
)

// ReportExitCommand is the helper's command that runs ReportExit.
const ReportExitCommand = "report-exit"

const (
	// exitPatience bounds what a server that hangs adds to the wait for a command's status.
	exitPatience = 5 * time.Second
	maxExitPause = time.Minute
)

// announceExit tells the project before it records the status, since whoever waits for that
// may delete the sandbox at once. If the server is away, it tries for as long as the sandbox runs.
// A command that ends because its sandbox does has that event instead.
func announceExit(ctx context.Context, spec sandbox.Spec, children *reaper, status int) error {
	_ = recordExit(spec, endedFile, status) // it counts only if this process is killed meanwhile
	done := tryReport(ctx, spec, children, status)
	err := recordExit(spec, exitFile, status)
	if !done {
		keepReporting(ctx, spec, children, status)
	}
	return err
}

func keepReporting(ctx context.Context, spec sandbox.Spec, children *reaper, status int) {
	for pause := time.Second; timing.Sleep(ctx, pause) == nil && !tryReport(ctx, spec, children, status); {
		pause = min(2*pause, maxExitPause)
	}
}

// tryReport uses a helper of its own, since this process takes every child's status from os/exec.
func tryReport(ctx context.Context, spec sandbox.Spec, children *reaper, status int) (done bool) {
	if spec.Shelf == nil || ctx.Err() != nil {
		return true
	}
	_, ended, err := children.start([]string{spec.Helper, ReportExitCommand, strconv.Itoa(status)}, &os.ProcAttr{})
	if err != nil {
		return false
	}
	select {
	case failure := <-ended:
		return failure == 0
	case <-ctx.Done():
		return false
	}
}

// ReportExit makes an event of the command's exit status. It fails only if another try may work.
func ReportExit(ctx context.Context, args []string) error {
	status, err := strconv.Atoi(append(args, "")[0])
	if err != nil {
		return refusal.Failure("%s is for the sandbox's first process", ReportExitCommand).Fix("see gitshelf-sandbox --help")
	}
	spec, err := sandbox.Load()
	if err != nil || spec.Shelf == nil {
		return err
	}
	project, err := api.OfSandbox(spec)
	if err != nil {
		return err
	}
	project.Patience = exitPatience
	request := api.Request{Method: "POST", Path: "/outcomes", Header: [][2]string{{"Idempotency-Key", "exit/" + spec.Name + "/" + spec.Start}}}
	_, err = api.Call[gitshelf.Event](ctx, project, api.WithJSON(request, gitshelf.Outcome{Sandbox: spec.Name, Demand: spec.Shelf.Demand, ExitStatus: &status}))
	// An older server has no such route, and a project may be gone.
	if errors.Is(err, gitshelf.ErrNotFound) || errors.Is(err, gitshelf.ErrInvalid) || errors.Is(err, gitshelf.ErrConflict) {
		return nil
	}
	return err
}
