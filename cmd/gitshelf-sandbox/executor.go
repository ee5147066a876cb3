package main

import (
	"context"
	"encoding/json"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
	"github.com/gitshelf/gitshelf/internal/sandbox/shelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/slot"
)

// command is one that an executor runs. It takes all that it needs from the spec and stdin.
type command func(context.Context, sandbox.Spec) error

var executorCommands = map[string]command{
	"run":                      pid1.Run,
	pid1.ConfinedCommand:       pid1.RunConfined,
	sandbox.AttachCommand:      replying(attach),
	sandbox.UnpublishedCommand: replying(export.Unpublished),
	sandbox.ParkCommand:        replying(parking(shelf.Park)),
	sandbox.ParkHastilyCommand: replying(parking(shelf.ParkHastily)),
	sandbox.ExitStatusCommand:  replying(commandStatus),
	sandbox.ExportCommand:      stream,
	sandbox.ReceiptCommand:     replying(keepReceipt),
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

func attach(ctx context.Context, spec sandbox.Spec) (attached sandbox.Attached, err error) {
	// Neither is cut short by the other's failure, since a repeat would have to mend that.
	var both errgroup.Group
	both.Go(func() error {
		slots, err := slot.Attach(ctx, spec, os.Stderr)
		attached.Reviews = map[string]string{}
		for _, ready := range slots {
			attached.Reviews[ready.Name] = ready.Review
		}
		return err
	})
	if spec.Shelf != nil {
		both.Go(func() error {
			err := pid1.AwaitRelays(ctx, spec)
			if err == nil {
				_, err = shelf.Attach(ctx, spec, os.Stderr)
			}
			return err
		})
	}
	if err := both.Wait(); err != nil {
		return attached, err
	}
	return attached, pid1.MarkAttached(spec)
}

type parker = func(context.Context, sandbox.Spec) (ref string, err error)

func parking(park parker) parker {
	return func(ctx context.Context, spec sandbox.Spec) (string, error) {
		if err := pid1.AwaitRelays(ctx, spec); err != nil {
			return "", err
		}
		return park(ctx, spec)
	}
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
