package sandboxes

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/workspace"
)

// maxNameBytes is what a sandbox's name may have, with its suffix.
const maxNameBytes = 63

var plainName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

// Create starts a sandbox of the project. After patience it returns one that is still starting.
func (d *Desk) Create(
	ctx context.Context, call access.Call, projectName string, asked gitshelf.SandboxRequest, patience time.Duration,
) (gitshelf.Sandbox, error) {
	project, err := d.open(ctx, call, projectName, auth.RunSandboxes)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	suffix := suffixOf(project)
	name := strings.TrimSuffix(asked.Name, suffix)
	if room := maxNameBytes - len(suffix); !plainName.MatchString(name) || len(name) > room {
		return gitshelf.Sandbox{}, refusal.Invalid("%.80q is no name for a sandbox", asked.Name).
			Fix("use up to %d lower-case letters, digits and inner dashes, such as fix-login", room)
	}
	o := d.creation(call, project, workspace.Request{
		Definition: asked.Workspace, Name: name + suffix, Project: project.Name, Demand: cmp.Or(asked.Demand, name),
		Person: cmp.Or(asked.Person, authorOf(call)), Inputs: asked.Inputs, Branch: asked.Branch, ReviewSHA: asked.ReviewSHA,
	})
	o.key, o.patience = write.KeyOf(call, "create sandbox "+project.UID, asked), patience
	operation, err := d.carryOut(ctx, o)
	if err != nil {
		return gitshelf.Sandbox{}, explainTo(project, err)
	}
	return *operation.Result, nil
}

// authorOf is the caller, if that is a person with the address that an author needs.
func authorOf(call access.Call) gitshelf.Person {
	if call.Actor.Person.Email == "" {
		return gitshelf.Person{}
	}
	return call.Actor.Person
}

func (d *Desk) creation(call access.Call, project journal.Project, request workspace.Request) order {
	check := func(ctx context.Context) (operation gitshelf.Operation, demand string, err error) {
		operation = gitshelf.Operation{Action: gitshelf.SandboxCreate, Sandbox: request.Name, Workspace: request.Definition}
		// First, since the manager's refusal of an unknown definition names the others.
		if err := d.permit(ctx, call, auth.RunSandboxes, project, request.Definition); err != nil {
			return operation, "", err
		}
		if err := d.Manager.Check(request); err != nil {
			return operation, "", err
		}
		// The executor asks for the token only once it has a sandbox, which a refusal would leave as failed.
		demand = cmp.Or(request.Demand, request.Name)
		return operation, demand, d.Demands.CheckMintable(ctx, project, demand, request.Person)
	}
	work := func(ctx context.Context, t *task) error {
		sandbox, err := d.Manager.Create(ctx, request, nil)
		if t.repeat && errors.Is(err, gitshelf.ErrConflict) {
			sandbox, err = d.adopt(ctx, project, *t, err)
		}
		t.Result = new(present(project, sandbox))
		return err
	}
	return order{call: call, project: project, check: check, work: work, patience: untilItEnds}
}

// adopt returns the sandbox that a replica made for the task before it stopped, or else the conflict.
func (d *Desk) adopt(ctx context.Context, project journal.Project, t task, conflict error) (gitshelf.Sandbox, error) {
	for sandbox, err := range d.Manager.Watch(ctx, t.Sandbox) {
		switch {
		case err != nil, !belongsTo(sandbox, project), !IsMadeSince(sandbox, t.requestedAt), sandbox.Workspace != t.Workspace, sandbox.Demand != t.demand:
			return gitshelf.Sandbox{}, conflict
		case sandbox.State == gitshelf.SandboxFailed:
			return gitshelf.Sandbox{}, executor.NotReady(sandbox.Name, sandbox.State, sandbox.Reason)
		case sandbox.State != gitshelf.SandboxStarting:
			return sandbox, nil
		}
	}
	return gitshelf.Sandbox{}, conflict
}

// IsMadeSince tells a request's own sandbox from an older one of that name. A cluster's times are in whole seconds.
func IsMadeSince(sandbox gitshelf.Sandbox, asked time.Time) bool {
	return sandbox.CreatedAt.Unix() >= asked.Unix()
}

// change is a request about a sandbox that exists. A repeat must equal it.
type change struct {
	Action  gitshelf.SandboxAction
	Name    string
	Force   bool
	Publish gitshelf.PublishRequest
}

// Suspend is [workspace.Manager.Suspend] for a caller.
func (d *Desk) Suspend(ctx context.Context, call access.Call, project, name string, force bool) (gitshelf.Sandbox, error) {
	return sandboxOf(d.change(ctx, call, project, change{Action: gitshelf.SandboxSuspend, Name: name, Force: force}, untilItEnds))
}

// Resume is [workspace.Manager.Resume] for a caller. After patience it returns a sandbox that is still starting.
func (d *Desk) Resume(ctx context.Context, call access.Call, project, name string, patience time.Duration) (gitshelf.Sandbox, error) {
	return sandboxOf(d.change(ctx, call, project, change{Action: gitshelf.SandboxResume, Name: name}, patience))
}

// Delete is [workspace.Manager.Delete] for a caller.
func (d *Desk) Delete(ctx context.Context, call access.Call, project, name string, force bool) (gitshelf.Sandbox, error) {
	return sandboxOf(d.change(ctx, call, project, change{Action: gitshelf.SandboxDelete, Name: name, Force: force}, untilItEnds))
}

// Publish is [workspace.Manager.Push] for a caller.
func (d *Desk) Publish(ctx context.Context, call access.Call, project, name string, request gitshelf.PublishRequest) (gitshelf.Publication, error) {
	operation, err := d.change(ctx, call, project, change{Action: gitshelf.SandboxPublish, Name: name, Force: request.Force, Publish: request}, untilItEnds)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	return *operation.Publication, nil
}

func sandboxOf(operation gitshelf.Operation, err error) (gitshelf.Sandbox, error) {
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	return *operation.Result, nil
}

func (d *Desk) change(ctx context.Context, call access.Call, projectName string, c change, patience time.Duration) (gitshelf.Operation, error) {
	project, err := d.open(ctx, call, projectName, auth.RunSandboxes)
	if err != nil {
		return gitshelf.Operation{}, err
	}
	operation, err := d.carryOut(ctx, order{
		call: call, project: project, key: write.KeyOf(call, "sandbox operation "+project.UID, c), patience: patience,
		check: func(ctx context.Context) (gitshelf.Operation, string, error) {
			sandbox, err := d.find(ctx, call, auth.RunSandboxes, project, c.Name)
			return gitshelf.Operation{Action: c.Action, Sandbox: sandbox.Name, Workspace: sandbox.Workspace, Force: c.Force}, sandbox.Demand, err
		},
		work: func(ctx context.Context, t *task) error { return d.apply(ctx, project, c, t) },
	})
	return operation, explainTo(project, err)
}

func (d *Desk) apply(ctx context.Context, project journal.Project, c change, t *task) error {
	if t.repeat {
		// By now the name may be that of a later sandbox.
		sandbox, err := d.get(ctx, project, t.Sandbox)
		if err != nil {
			return err
		}
		if sandbox.CreatedAt.After(t.requestedAt) {
			return noSuchSandbox(project, t.Sandbox)
		}
	}
	if c.Action == gitshelf.SandboxPublish {
		published, err := d.Manager.Push(ctx, t.Sandbox, gitshelf.PushRequest{Slot: c.Publish.Slot, Message: c.Publish.Message, Force: c.Force})
		published.Notes = rewordEach(project, published.Notes)
		t.Publication = &published
		return err
	}
	sandbox, err := d.move(ctx, c.Action, t.Sandbox, c.Force)
	t.Result = new(present(project, sandbox))
	return err
}
