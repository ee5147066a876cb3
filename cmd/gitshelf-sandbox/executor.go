package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
	"github.com/gitshelf/gitshelf/internal/sandbox/saving"
	"github.com/gitshelf/gitshelf/internal/sandbox/shelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/slot"
)

// command is one that an executor runs. It takes all that it needs from the spec and stdin.
type command func(context.Context, sandbox.Spec) error

var executorCommands = map[string]command{
	"run":                        pid1.Run,
	pid1.ConfinedCommand:         pid1.RunConfined,
	sandbox.AttachCommand:        replying(attachAloud),
	sandbox.UnpublishedCommand:   replying(export.Unpublished),
	sandbox.ParkCommand:          replying(online(shelf.Park)),
	sandbox.SaveCommand:          replying(online(save)),
	sandbox.RoutineSaveCommand:   replying(online(saveRoutinely)),
	sandbox.SaveStatusCommand:    replying(saveStatus),
	sandbox.FinishCommand:        replying(online(finish)),
	sandbox.FinishHastilyCommand: replying(online(finishHastily)),
	sandbox.ExitStatusCommand:    replying(commandStatus),
	sandbox.ExportCommand:        stream,
	sandbox.ReceiptCommand:       replying(keepReceipt),
}

func withSpec(ctx context.Context, run command) error {
	spec, err := sandbox.Load()
	if err != nil {
		return err
	}
	return run(ctx, spec)
}

func replying[Result any](work func(context.Context, sandbox.Spec) (Result, error)) command {
	return func(ctx context.Context, spec sandbox.Spec) error {
		return json.NewEncoder(os.Stdout).Encode(sandbox.NewReply(work(ctx, spec)))
	}
}

func attachAloud(ctx context.Context, spec sandbox.Spec) (sandbox.Attached, error) {
	return attach(ctx, spec, os.Stderr)
}

func attach(ctx context.Context, spec sandbox.Spec, progress io.Writer) (attached sandbox.Attached, err error) {
	// None is cut short by another's failure, since a repeat would have to mend that.
	var all errgroup.Group
	var slots []slot.Attached
	all.Go(func() (err error) {
		slots, err = slot.Attach(ctx, spec, progress)
		attached.Reviews = map[string]string{}
		for _, ready := range slots {
			attached.Reviews[ready.Name] = ready.Review
		}
		return err
	})
	begin := sync.OnceValues(func() (*saving.Start, error) { return online(saving.Begin)(ctx, spec) })
	var start *saving.Start
	if spec.Saving != nil {
		all.Go(func() (err error) {
			start, err = begin()
			return err
		})
	}
	var cloned shelf.Report
	if spec.Shelf != nil {
		all.Go(func() (err error) {
			var outdated gitshelf.Ref
			if spec.Saving != nil && spec.Saving.Restore {
				earlier, err := begin()
				if err != nil {
					return err
				}
				outdated = earlier.Outdated()
			}
			if err = pid1.AwaitRelays(ctx, spec); err == nil {
				cloned, err = shelf.Attach(ctx, spec, outdated, progress)
			}
			return err
		})
	}
	err = all.Wait()
	if start != nil {
		defer start.Close()
	}
	if start != nil && err == nil {
		attached.Missing, err = start.Restore(ctx, cloned.Restored != "", progress)
	}
	if err != nil {
		return attached, err
	}
	// After the restoring, which may bring back a ~/.gitconfig.
	if err := slot.Configure(spec); err != nil {
		fmt.Fprintln(progress, "warning: only the slots' own git reads through the cache:", err)
	}
	slot.CheckOutSubmodules(ctx, spec, slots, progress)
	shelf.LoadAgents(ctx, spec, progress)
	return attached, pid1.MarkAttached(spec)
}

// online is for work that needs the server.
func online[Result any](work func(context.Context, sandbox.Spec) (Result, error)) func(context.Context, sandbox.Spec) (Result, error) {
	return func(ctx context.Context, spec sandbox.Spec) (none Result, _ error) {
		if err := pid1.AwaitRelays(ctx, spec); err != nil {
			return none, err
		}
		return work(ctx, spec)
	}
}

func save(ctx context.Context, spec sandbox.Spec) (sandbox.SaveStatus, error) {
	return saving.Save(ctx, spec, saving.Occasion{}), nil
}

func saveRoutinely(ctx context.Context, spec sandbox.Spec) (sandbox.SaveStatus, error) {
	return saving.Save(ctx, spec, saving.Occasion{Routine: true, Resting: !pid1.IsAttached(spec)}), nil
}

func saveStatus(_ context.Context, spec sandbox.Spec) (sandbox.SaveStatus, error) {
	return saving.Status(spec.Scratch), nil
}

func finish(ctx context.Context, spec sandbox.Spec) (sandbox.Finished, error) {
	parked := sandbox.NewReply(shelf.Park(ctx, spec))
	return sandbox.Finished{Parked: parked, Save: saving.Save(ctx, spec, saving.Occasion{Final: true, Parked: parked.Result})}, nil
}

// finishHastily saves before it parks, since a save has more of the work, and the sandbox may be killed at any moment.
func finishHastily(ctx context.Context, spec sandbox.Spec) (sandbox.Finished, error) {
	if status := saving.Save(ctx, spec, saving.Occasion{Hasty: true}); status.ServerAway {
		return sandbox.Finished{Save: status}, nil
	}
	parked := sandbox.NewReply(shelf.ParkHastily(ctx, spec))
	return sandbox.Finished{Parked: parked, Save: saving.Save(ctx, spec, saving.Occasion{Final: true, Parked: parked.Result, Hasty: true})}, nil
}

func commandStatus(_ context.Context, spec sandbox.Spec) (*int, error) {
	return pid1.ExitStatus(spec.Scratch, spec.Start), nil
}

func stream(ctx context.Context, spec sandbox.Spec) error {
	request, err := readInput[export.Request]()
	if err != nil {
		return err
	}
	return export.Stream(ctx, spec, request, os.Stdout)
}

func keepReceipt(ctx context.Context, spec sandbox.Spec) (none struct{}, _ error) {
	receipt, err := readInput[export.Receipt]()
	if err != nil {
		return none, err
	}
	return none, export.Note(ctx, spec, receipt)
}

func readInput[Input any]() (input Input, _ error) {
	if err := json.NewDecoder(os.Stdin).Decode(&input); err != nil {
		return input, refusal.Failure("read the request from stdin: %w", err).
			Fix("publish a slot from outside the sandbox, with: gitshelf workspace push")
	}
	return input, nil
}
