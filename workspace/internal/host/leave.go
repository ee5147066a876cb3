package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
)

// Suspend implements the port.
func (e *Executor) Suspend(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error) {
	return e.leave(ctx, name, gitshelf.SandboxSuspended, force)
}

// Delete implements the port.
func (e *Executor) Delete(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error) {
	return e.leave(ctx, name, gitshelf.SandboxDeleted, force)
}

func (e *Executor) leave(ctx context.Context, name string, to gitshelf.SandboxState, force bool) (_ gitshelf.Sandbox, err error) {
	var droppedForRoom error
	if force {
		if droppedForRoom, err = e.makeRoom(ctx, name, to); err != nil {
			return gitshelf.Sandbox{}, err
		}
	}
	f, r, unlock, err := e.operate(ctx, name)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	defer unlock()
	switch {
	case r.State == to && !r.HoldsWork:
		return e.show(f)
	case r.State == gitshelf.SandboxFailed && to == gitshelf.SandboxSuspended:
		return gitshelf.Sandbox{}, notReady(r)
	}
	d := executor.Departure{Plan: r.Plan, From: r.State, To: to, Force: force}
	dropped := e.saveWork(ctx, f, r, d)
	interruption := ctx.Err()
	// What is decided from here is carried through.
	ctx = context.WithoutCancel(ctx)
	if interruption != nil || dropped != nil && !d.Force {
		_, err := e.reconcile(ctx, f)
		e.deliver(ctx)
		return gitshelf.Sandbox{}, errors.Join(cmp.Or(interruption, dropped), err)
	}
	if err := e.end(ctx, f, ending{State: to, Event: to, Discard: true}); err != nil {
		return gitshelf.Sandbox{}, err
	}
	e.deliver(ctx)
	awaitKeeper(ctx, f)
	left, err := e.show(f)
	for _, work := range []error{droppedForRoom, dropped} {
		if work != nil {
			left.Warnings = append(left.Warnings, "dropped by force: "+executor.Message(work))
		}
	}
	if e.hasQueued(r.UID) {
		left.Warnings = append(left.Warnings, "the server has yet to revoke its token and record this; a later workspace command will see to both")
	}
	if err == nil && to == gitshelf.SandboxDeleted {
		err = f.purge()
	}
	return left, err
}

// saveWork parks what it can, and returns what would still be lost.
//
// It looks twice. The first look is while the agent runs, so that a refusal
// disturbs nothing. The second is in a new box over the same folders, where only
// the helper runs, so that no work can slip in after it.
func (e *Executor) saveWork(ctx context.Context, f folder, r record, d executor.Departure) error {
	if !r.HoldsWork || r.Plan.Project == "" && (len(r.Slots) == 0 || d.Force) {
		return nil
	}
	running := r.State == gitshelf.SandboxReady
	if running {
		e.renew(ctx, f, r)
	}
	if running && !d.Force {
		if err := e.findAndParkWork(ctx, f, d); err != nil {
			return err
		}
	}
	if err := e.restartAlone(ctx, f); err != nil {
		return d.Unsearched(err)
	}
	err := e.findAndParkWork(ctx, f, d)
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok && running && !d.Force {
		refused.Message += "\nThis came up as its processes were ended. It still runs, without them"
	}
	return err
}

func (e *Executor) restartAlone(ctx context.Context, f folder) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	if !r.needsKeeper() {
		awaitKeeper(ctx, f)
	}
	if r, err = f.update(func(r *record) { r.Closing = true }); err != nil {
		return err
	}
	if err := e.removeBox(ctx, f, r); err != nil {
		return err
	}
	s, err := e.prepare(ctx, f)
	if err != nil {
		return err
	}
	if r.State != gitshelf.SandboxReady {
		// With nothing to park no token is needed, so this failure is kept for then.
		if failure := e.mint(ctx, f); failure != nil {
			_, _ = f.update(func(r *record) { r.Grant.Trouble = executor.Message(failure) })
		}
	}
	return s.Start(ctx, s.box, io.Discard)
}

// findAndParkWork parks nothing for a departure that a slot will stop anyway.
func (e *Executor) findAndParkWork(ctx context.Context, f folder, d executor.Departure) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	s, err := e.site(f, r)
	if err != nil {
		return err
	}
	unpublished := d.CheckPublished(ctx, s.runHelper)
	if r.Plan.Project == "" || unpublished != nil && !d.Force {
		return unpublished
	}
	ref, err := d.Park(ctx, s.runHelper)
	if err != nil {
		err = s.notParked(err, d)
	} else if ref != "" || r.State != gitshelf.SandboxSuspended {
		_, err = f.update(func(r *record) { r.Parked = ref })
	}
	if err != nil && unpublished != nil {
		return fmt.Errorf("%s\n%s", executor.Message(unpublished), executor.Message(err))
	}
	return cmp.Or(err, unpublished)
}

// notParked blames the token when that is known to be at fault, as git's own words then say less.
func (s site) notParked(cause error, d executor.Departure) error {
	grant, name := s.record.Grant, s.box.Plan.Name
	why, fix := executor.Message(cause), "mend that and run this again"
	if grant.Trouble != "" {
		why = fmt.Sprintf("the unpushed work in %s cannot be parked: %s", s.view.Project, grant.Trouble)
	}
	if grant.Withdrawn {
		fix = "unless its demand is closed, get a new token and run this again:\n  gitshelf workspace resume " + name
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s: %s", name, why).
		Fix("%s\n%s\nafter copying what you need from %s", fix, d.OrForce(), shell.Quote(s.box.Mounts.Project))
}
