package sandboxes

import (
	"context"
	"errors"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
)

// An operation may take minutes, so it does not depend on its request:
//
//  1. The request is recorded, with who made it, under the caller's idempotency key.
//  2. One replica at a time does the work, under a lease. A caller who hangs up stops nothing.
//  3. The outcome is recorded, under a key made from the operation's id.
//
// A repeat, on any replica, finds the request and waits for its outcome. If it gets
// the lease and there is no outcome, the first replica has stopped, and it does the work itself.

const (
	// maxUnderWay bounds one organisation's operations on one replica.
	maxUnderWay = 20
	// pollInterval is how often a request looks for what another replica or a command has done.
	pollInterval = 500 * time.Millisecond
	// recordTimeout bounds the storing of an outcome, which goes on while the server stops.
	recordTimeout = 30 * time.Second
	// untilItEnds is the patience of a caller who takes nothing but the outcome.
	untilItEnds time.Duration = -1
)

// order is what a caller asks for.
type order struct {
	call    access.Call
	project journal.Project
	// key is made of all that the caller sent.
	key write.Key
	// check refuses what can be known beforehand, and describes the operation.
	check func(context.Context) (_ gitshelf.Operation, demand string, _ error)
	// work does it, and sets its result.
	work func(context.Context, *task) error
	// patience is how long the caller waits before it takes a sandbox that is starting for an answer.
	patience time.Duration
}

// task is an operation whose request is recorded.
type task struct {
	gitshelf.Operation
	demand      string
	requestedAt time.Time
	// repeat is set if an earlier request may have begun the work.
	repeat bool
}

// outcome has the manager's own error, unless it was read from the journal.
type outcome struct {
	gitshelf.Operation
	err error
}

// carryOut returns the operation with its result.
func (d *Desk) carryOut(ctx context.Context, o order) (gitshelf.Operation, error) {
	earlier, err := d.Writes.EarlierResult(ctx, o.key)
	if err != nil {
		return gitshelf.Operation{}, err
	}
	if len(earlier) > 0 {
		if err := d.permit(ctx, o.call, auth.RunSandboxes, o.project, earlier[0].Operation.Workspace); err != nil {
			return gitshelf.Operation{}, err
		}
		return d.await(ctx, o, taskOf(earlier[0], true), func() {})
	}
	operation, demand, err := o.check(ctx)
	if err != nil {
		if earlier, _ := d.Writes.EarlierResult(ctx, o.key); len(earlier) > 0 {
			return d.carryOut(ctx, o) // It raced with its own repeat, whose work the check has met.
		}
		return gitshelf.Operation{}, err
	}
	leave, err := d.admit(access.OrgOf(o.project.Name))
	if err != nil {
		return gitshelf.Operation{}, err
	}
	operation.ID = write.NewID()
	// Not cut short by a caller who hangs up, or a request might be stored and never worked on.
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	events, err := d.Writes.Commit(recording, write.Request{
		Call: o.call, Action: auth.RunSandboxes, Project: o.project, Key: o.key,
		Decide: emitting(gitshelf.Event{Type: gitshelf.EventOperationRequested, Demand: demand, Operation: &operation}),
	})
	if err != nil {
		leave()
		return gitshelf.Operation{}, err
	}
	return d.await(ctx, o, taskOf(events[0], events[0].Operation.ID != operation.ID), leave)
}

func taskOf(requested gitshelf.Event, repeat bool) task {
	return task{Operation: *requested.Operation, demand: requested.Demand, requestedAt: requested.Time, repeat: repeat}
}

func emitting(event gitshelf.Event) func(*write.Attempt) error {
	return func(a *write.Attempt) error {
		a.Emit(event)
		return nil
	}
}

func (d *Desk) admit(org string) (leave func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.underWay[org] >= maxUnderWay {
		return nil, refusal.New(gitshelf.ErrRateLimited, "%s has %d operations on sandboxes under way", org, maxUnderWay).Fix("try again once one has ended")
	}
	if d.underWay == nil {
		d.underWay = map[string]int{}
	}
	d.underWay[org]++
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.underWay[org]--
	}, nil
}

// await calls leave when this replica's first attempt at the task is over.
func (d *Desk) await(ctx context.Context, o order, t task, leave func()) (gitshelf.Operation, error) {
	began, attempt := time.Now(), d.launch(o, t, leave)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return t.Operation, ctx.Err()
		case ended := <-attempt:
			if !errors.Is(ended.err, lease.ErrHeld) {
				return ended.Operation, ended.err
			}
			attempt, t.repeat = nil, true
		case <-ticker.C:
			if o.patience != untilItEnds && time.Since(began) >= o.patience {
				// Only once the executor has it, so that every replica can show it.
				if sandbox, err := d.get(ctx, o.project, t.Sandbox); err == nil && sandbox.State == gitshelf.SandboxStarting {
					t.Result = new(present(o.project, sandbox))
					return t.Operation, nil
				}
			}
			if attempt == nil {
				attempt = d.launch(o, t, func() {})
			}
		}
	}
}

func (d *Desk) launch(o order, t task, leave func()) <-chan outcome {
	ended := make(chan outcome, 1)
	err := d.Go(func(ctx context.Context) {
		err := d.attempt(ctx, o, &t)
		leave()
		ended <- outcome{t.Operation, err}
	})
	if err != nil {
		leave()
		ended <- outcome{err: err}
	}
	return ended
}

var errInterrupted = refusal.New(gitshelf.ErrUnavailable, "the server was interrupted, and the operation may not have taken effect").
	Fix("send the request again, under the same Idempotency-Key")

// attempt does the task, unless it has ended or another holds its lease.
func (d *Desk) attempt(ctx context.Context, o order, t *task) error {
	held, release, err := d.Leases.Try(ctx, "operation/"+t.ID)
	if err != nil {
		return err
	}
	defer release()
	key := write.KeyOf(access.Call{IdempotencyKey: t.ID}, "end", t.ID)
	earlier, err := d.Writes.EarlierResult(held, key)
	if err == nil && len(earlier) > 0 {
		t.Operation = *earlier[0].Operation
		return refusedAgain(t.Refusal)
	}
	if err == nil {
		err = o.work(held, t)
	} else if held.Err() == nil {
		return err
	}
	if err != nil && held.Err() != nil {
		return errInterrupted // With no outcome, a repeat does it again.
	}
	if err != nil {
		public, known := refusal.Public(explainTo(o.project, err))
		if !known {
			d.Log.Warn("an operation on a sandbox failed", "action", t.Action, "sandbox", t.Sandbox, "cause", err)
		}
		if known && public.Code == gitshelf.ErrUnavailable {
			// That code tells a caller to repeat the request, and this answer is final.
			public = &gitshelf.Error{Code: gitshelf.ErrRefused, Message: public.Message, Fix: public.Fix}
			err = public
		}
		t.Publication = nil
		if t.Result != nil && t.Result.Name == "" {
			t.Result = nil // It comes with an error only if it has changed, and lost work in that.
		}
		t.Refusal = &gitshelf.Refusal{Code: public.Code, Detail: public.Message, Fix: public.Fix, Paths: public.Paths}
	}
	d.recordEnd(ctx, o.project, *t, key)
	return err
}

// recordEnd only logs a failure, since the work is done whether or not this is stored.
func (d *Desk) recordEnd(ctx context.Context, project journal.Project, t task, key write.Key) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	_, err := d.Writes.Commit(ctx, write.Request{
		Project: project, Key: key,
		Decide: emitting(gitshelf.Event{Type: gitshelf.EventOperationEnded, Demand: t.demand, Operation: &t.Operation}),
	})
	if err != nil {
		d.Log.Warn("could not record how an operation on a sandbox ended", "action", t.Action, "sandbox", t.Sandbox, "cause", err)
	}
}

func refusedAgain(first *gitshelf.Refusal) error {
	if first == nil {
		return nil
	}
	return refusal.New(first.Code, "%s", first.Detail).Paths(first.Paths...).
		Fix("%s\nThis Idempotency-Key keeps its first answer, so send the next try under a new one.", first.Fix)
}
