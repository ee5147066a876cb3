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
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/saving"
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
	var room madeRoom
	if force {
		if room, err = e.makeRoom(ctx, name, to); err != nil {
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
	d := executor.Departure{Plan: r.Plan, From: r.State, To: to, Force: force, Saves: r.Saves && !room.emptied}
	if room.emptied && r.Plan.Project != "" {
		_, _ = f.update(func(r *record) { r.noteSave(room.lastSave) }) // The disk may still be full.
	}
	dropped := e.saveWork(ctx, f, r, d)
	interruption := ctx.Err()
	// What is decided from here is carried through.
	ctx = context.WithoutCancel(ctx)
	if interruption != nil || dropped != nil && !d.Force {
		_, err := e.reconcile(ctx, f)
		e.deliver(ctx)
		return gitshelf.Sandbox{}, errors.Join(cmp.Or(interruption, dropped), err)
	}
	var unsaved string
	var warnings []string
	for _, work := range []error{room.dropped, dropped} {
		if work != nil {
			unsaved, warnings = executor.JoinLosses(unsaved, refusal.MessageOf(work)), append(warnings, "dropped by force: "+refusal.MessageOf(work))
		}
	}
	if err := e.end(ctx, f, ending{State: to, Event: to, Discard: true, Unsaved: unsaved}); err != nil {
		return gitshelf.Sandbox{}, err
	}
	e.deliver(ctx)
	awaitKeeper(ctx, f)
	left, err := e.show(f)
	left.Warnings = append(left.Warnings, warnings...)
	if e.hasQueued(r.UID) {
		left.Warnings = append(left.Warnings, "the server has yet to revoke its token and record this; a later workspace command will see to both")
	}
	if err == nil && to == gitshelf.SandboxDeleted {
		err = errors.Join(e.dropIdleSave(f), f.purge())
	}
	return left, err
}

// saveWork parks and saves what it can, and returns what would still be lost.
//
// It looks twice. The first look is while the agent runs, so that a refusal
// disturbs nothing. The second is in a new box over the same folders, where only
// the helper runs, so that no work can slip in after it.
func (e *Executor) saveWork(ctx context.Context, f folder, r record, d executor.Departure) error {
	if !r.HoldsWork || r.Plan.Project == "" && !d.Saves && (len(r.Slots) == 0 || d.Force) {
		return nil
	}
	running := r.State == gitshelf.SandboxReady
	if running {
		e.renew(ctx, f, r)
	}
	if running && !d.Force {
		if err := e.look(ctx, f, d, site.lookWhileRunning); err != nil {
			return err
		}
	}
	if err := e.restartAlone(ctx, f); err != nil {
		return d.Unsearched(err)
	}
	err := e.look(ctx, f, d, site.lookAlone)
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
			_, _ = f.update(func(r *record) { r.Grant.Trouble = refusal.MessageOf(failure) })
		}
	}
	return s.Start(ctx, s.box, io.Discard)
}

func (e *Executor) look(ctx context.Context, f folder, d executor.Departure, how func(site, context.Context, folder, executor.Departure) error) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	s, err := e.site(f, r)
	if err != nil {
		return err
	}
	return how(s, ctx, f, d)
}

func (s site) lookWhileRunning(ctx context.Context, f folder, d executor.Departure) error {
	if d.RestsOnSaving() {
		return d.Save(ctx, s.runHelper)
	}
	return s.checkAndPark(ctx, f, d, d.Park)
}

func (s site) lookAlone(ctx context.Context, f folder, d executor.Departure) error {
	if !d.Saves {
		return s.checkAndPark(ctx, f, d, d.Park)
	}
	var finished sandbox.Finished
	var unfinished error
	finish := func(ctx context.Context, helper executor.Helper) (string, error) {
		finished, unfinished = d.Finish(ctx, helper)
		return finished.Parked.Result, cmp.Or(unfinished, finished.Parked.Err())
	}
	var unkept error
	if d.RestsOnSaving() {
		unkept = s.park(ctx, f, d, finish)
	} else if unkept = s.checkAndPark(ctx, f, d, finish); unkept != nil && !d.Force {
		return unkept
	}
	if unfinished != nil {
		finished.Save = saving.Status(s.box.Mounts.Scratch)
		finished.Save.Failure = refusal.MessageOf(unfinished)
	}
	unsaved := d.CheckSaved(finished.Save)
	_, err := f.update(func(r *record) {
		r.noteSave(finished.Save)
		if unkept != nil && finished.Parked.Result == "" && finished.Save.Failure == "" {
			r.Parked = "" // The save has a later state than anything that was parked before.
		}
	})
	if !d.RestsOnSaving() && unkept == nil {
		return err // All is published and parked, so a deletion needs no save.
	}
	return cmp.Or(err, unsaved)
}

// parker parks the shelf's work, as executor.Departure.Park does.
type parker = func(context.Context, executor.Helper) (ref string, err error)

// checkAndPark parks nothing for a departure that a slot will stop anyway.
func (s site) checkAndPark(ctx context.Context, f folder, d executor.Departure, park parker) error {
	unpublished := d.CheckPublished(ctx, s.runHelper)
	if unpublished != nil && !d.Force {
		return unpublished
	}
	err := s.park(ctx, f, d, park)
	if err != nil && unpublished != nil {
		return fmt.Errorf("%s\n%s", refusal.MessageOf(unpublished), refusal.MessageOf(err))
	}
	return cmp.Or(err, unpublished)
}

func (s site) park(ctx context.Context, f folder, d executor.Departure, park parker) error {
	ref, err := park(ctx, s.runHelper)
	if err != nil {
		return s.notParked(err, d)
	}
	if ref != "" || s.record.State != gitshelf.SandboxSuspended {
		_, err = f.update(func(r *record) { r.Parked = ref })
	}
	return err
}

// notParked blames the token when that is known to be at fault, as git's own words then say less.
func (s site) notParked(cause error, d executor.Departure) error {
	grant, name := s.record.Grant, s.box.Plan.Name
	why, fix := refusal.MessageOf(cause), "mend that and run this again"
	if grant.Trouble != "" {
		why = fmt.Sprintf("the unpushed work in %s cannot be parked: %s", s.view.Project, grant.Trouble)
	}
	if grant.Withdrawn {
		fix = "unless its demand is closed, get a new token and run this again:\n  gitshelf workspace resume " + name
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s: %s", name, why).
		Fix("%s\n%s\nafter copying what you need from %s", fix, d.OrForce(), shell.Quote(s.box.Mounts.Project))
}
