package host

import (
	"context"
	"errors"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
)

// Resume implements the port.
func (e *Executor) Resume(ctx context.Context, name string, progress io.Writer, revise executor.Reviser) (gitshelf.Sandbox, error) {
	f, r, unlock, err := e.operate(ctx, name)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	defer unlock()
	switch r.State {
	case gitshelf.SandboxFailed:
		return gitshelf.Sandbox{}, notReady(r)
	case gitshelf.SandboxReady:
		if r, err = f.update(func(r *record) { r.revise(revise) }); err != nil {
			return gitshelf.Sandbox{}, err
		}
		if err := e.refreshCredentials(ctx, f, r); err != nil {
			return gitshelf.Sandbox{}, err
		}
		return e.show(f)
	}
	if err := e.checkStartable(ctx, r); err != nil {
		return gitshelf.Sandbox{}, err
	}
	switch err := e.checkDemand(ctx, r); {
	case errors.Is(err, gitshelf.ErrConflict) && r.State == gitshelf.SandboxLost:
		return e.salvage(ctx, f)
	case err != nil:
		return gitshelf.Sandbox{}, err
	}
	awaitKeeper(ctx, f)
	_, err = f.update(func(r *record) {
		r.State, r.Fallback = gitshelf.SandboxStarting, r.State
		r.revise(revise)
	})
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	return e.start(ctx, f, progress)
}

// revise takes over what the config now says of the slots. The keeper has no config.
func (r *record) revise(revise executor.Reviser) {
	for i, slot := range r.Plan.Slots {
		r.Plan.Slots[i] = revise(r.Plan.Workspace, slot).Slot
	}
}

// salvage starts a lost sandbox whose demand is closed, with no token and no
// command, so that its work can still be published or copied out.
func (e *Executor) salvage(ctx context.Context, f folder) (gitshelf.Sandbox, error) {
	err := e.restartAlone(ctx, f)
	if err == nil {
		_, err = f.change(func(r *record) error {
			r.State, r.Reason, r.Closing, r.Grant.Withdrawn = gitshelf.SandboxReady, "", false, r.Grant.ID == ""
			return e.enqueue(*r, outboxEntry{Report: r.report(gitshelf.SandboxReady, ""), Key: r.Start})
		})
	}
	if err != nil {
		_, undoErr := e.reconcile(context.WithoutCancel(ctx), f)
		return gitshelf.Sandbox{}, errors.Join(err, undoErr)
	}
	e.deliver(ctx)
	return e.show(f)
}

func (e *Executor) checkDemand(ctx context.Context, r record) error {
	if r.Plan.Project == "" {
		return nil
	}
	if _, err := e.checkProject(ctx, r); err != nil {
		return err
	}
	demand, err := e.Server.Demand(ctx, r.Plan.Project, r.Plan.Demand)
	if err == nil && demand.State == gitshelf.DemandClosed {
		return refusal.New(gitshelf.ErrConflict, "demand %s is closed, so sandbox %s can get no token", r.Plan.Demand, r.Plan.Name).
			Fix("create a sandbox for another demand, and remove this one with: gitshelf workspace delete %s", r.Plan.Name)
	}
	return err
}

// refreshCredentials gives a running sandbox a keeper with this process's credentials,
// which may be newer, and a new token if its own was revoked.
func (e *Executor) refreshCredentials(ctx context.Context, f folder, r record) error {
	if err := e.replaceKeeper(ctx, f, r); err != nil {
		return err
	}
	e.renew(ctx, f, r)
	r, err := f.read()
	if err != nil || r.Grant.ID != "" && !r.Grant.Withdrawn {
		return err
	}
	if err := e.checkDemand(ctx, r); err != nil {
		return err
	}
	defer e.deliver(ctx)
	if err := e.mint(ctx, f); err != nil {
		return err
	}
	if s, err := e.site(f, r); err == nil && r.Saves {
		// It could not save without a token. A failure now shows as a warning.
		_, _ = executor.Ask[sandbox.SaveStatus](ctx, s.runHelper, sandbox.SaveCommand, nil, io.Discard)
	}
	return nil
}
