package pid1

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// finishPatience fits into what a pod's grace leaves.
const finishPatience = 40 * time.Second

// keepSaving runs each save in a helper of its own, since this process takes every
// child's status from os/exec. So an agent that kills one stops no later save either.
func keepSaving(ctx context.Context, spec sandbox.Spec, children *reaper) {
	if spec.Saving == nil {
		return
	}
	// The mark of any start shows that the folders are whole.
	for {
		if _, err := os.Stat(filepath.Join(spec.Scratch, attached)); err == nil {
			break
		}
		if timing.Sleep(ctx, pollInterval) != nil {
			return
		}
	}
	// The first save waits a moment, for the agent to have the machine as it starts.
	for rest := min(time.Second, spec.Saving.Every); timing.Sleep(ctx, rest) == nil; {
		began := time.Now()
		if _, ended, err := children.start([]string{spec.Helper, sandbox.RoutineSaveCommand}, &os.ProcAttr{}); err == nil {
			select {
			case <-ended:
			case <-ctx.Done():
			}
		}
		// The next is to have ended when the interval is up, but may not take over half of the time.
		took := time.Since(began)
		rest = max(spec.Saving.Every-2*took, min(took, spec.Saving.Every))
	}
}

// finishPatiently sits out a restart of the server, which a drain may evict too.
func finishPatiently(spec sandbox.Spec, children *reaper) error {
	for began := time.Now(); ; time.Sleep(time.Second) {
		finished, err := finish(spec, children)
		switch unsaved := finished.Save.Unsaved(); {
		case err != nil:
			return err
		case finished.Save.ServerAway && time.Since(began) < finishPatience:
		case unsaved != "":
			return errors.New(unsaved)
		default:
			return nil
		}
	}
}

func finish(spec sandbox.Spec, children *reaper) (none sandbox.Finished, _ error) {
	answer, answering, err := os.Pipe()
	if err != nil {
		return none, err
	}
	defer func() { _ = answer.Close() }()
	_, _, err = children.start([]string{spec.Helper, sandbox.FinishHastilyCommand}, &os.ProcAttr{Files: []*os.File{os.Stdin, answering, os.Stderr}})
	if err := errors.Join(err, answering.Close()); err != nil {
		return none, err
	}
	var reply sandbox.Reply[sandbox.Finished]
	if err := json.NewDecoder(answer).Decode(&reply); err != nil {
		return none, fmt.Errorf("save the sandbox's work: %w", err)
	}
	return reply.Result, reply.Err()
}
