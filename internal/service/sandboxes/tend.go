package sandboxes

import (
	"context"
	"errors"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/workspace"
)

// resumePatience is how long a page waits before it shows a sandbox as starting.
const resumePatience = time.Second

// Tend suspends, resumes or deletes any sandbox of the executor, for an admin of
// the server. The journal of its project records that, if it has one.
func (d *Desk) Tend(ctx context.Context, call access.Call, action gitshelf.SandboxAction, name string, force bool) (gitshelf.Sandbox, error) {
	if err := MayStart(call); err != nil {
		return gitshelf.Sandbox{}, err
	}
	if action != gitshelf.SandboxSuspend && action != gitshelf.SandboxResume && action != gitshelf.SandboxDelete {
		return gitshelf.Sandbox{}, refusal.Invalid("%.50q is nothing to do with a sandbox", action).Fix("suspend, resume or delete it")
	}
	sandbox, err := d.Manager.Get(ctx, name)
	if err == nil {
		sandbox, err = d.tend(ctx, call, sandbox, change{Action: action, Name: name, Force: force})
	}
	if err != nil {
		return sandbox, explain(err)
	}
	// Or the failure of its start would take the deleted sandbox's place on the page.
	return sandbox, d.Dismiss(call, name)
}

func (d *Desk) tend(ctx context.Context, call access.Call, sandbox gitshelf.Sandbox, c change) (gitshelf.Sandbox, error) {
	if sandbox.ProjectName == "" {
		return d.move(ctx, c.Action, c.Name, c.Force)
	}
	project, err := d.open(ctx, call, sandbox.ProjectName, auth.RunSandboxes)
	switch {
	case errors.Is(err, gitshelf.ErrNotFound), err == nil && !belongsTo(sandbox, project):
		return d.move(ctx, c.Action, c.Name, c.Force) // Its project was deleted.
	case err != nil:
		return gitshelf.Sandbox{}, err
	}
	patience := untilItEnds
	if c.Action == gitshelf.SandboxResume {
		patience = resumePatience
	}
	return sandboxOf(d.carryOut(ctx, order{
		call: call, project: project, patience: patience,
		check: func(context.Context) (gitshelf.Operation, string, error) {
			return gitshelf.Operation{Action: c.Action, Sandbox: sandbox.Name, Workspace: sandbox.Workspace, Force: c.Force}, sandbox.Demand, nil
		},
		work: func(ctx context.Context, t *task) error { return d.apply(ctx, project, c, t) },
	}))
}

// move has the manager suspend, resume or delete a sandbox.
func (d *Desk) move(ctx context.Context, action gitshelf.SandboxAction, name string, force bool) (gitshelf.Sandbox, error) {
	switch action {
	case gitshelf.SandboxSuspend:
		return d.Manager.Suspend(ctx, name, workspace.StopOptions{Force: force})
	case gitshelf.SandboxResume:
		return d.Manager.Resume(ctx, name, workspace.ResumeOptions{})
	}
	return d.Manager.Delete(ctx, name, workspace.StopOptions{Force: force})
}
