// Package executor is the port between workspace definitions and the place
// where sandboxes run. A plan has passed the fence before it gets here. Who keeps
// a live sandbox's token and caches fresh is each executor's own affair.
package executor

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
)

// Executor runs sandboxes. The methods of workspace.Manager say what each of
// these promises, and internal/testkit/sandboxtest holds every executor to that. No writer is nil.
type Executor interface {
	// Up makes these the bound repositories, and probes each.
	Up(ctx context.Context, bound []plan.Slot) ([]gitshelf.CachedRepository, error)
	Repositories(ctx context.Context) ([]gitshelf.CachedRepository, error)
	// GC evicts what is neither bound, nor in use, nor recently attached.
	GC(ctx context.Context, bound []plan.Slot, dryRun bool) ([]gitshelf.CachedRepository, error)

	Create(ctx context.Context, p plan.Plan, progress io.Writer) (gitshelf.Sandbox, error)
	Get(ctx context.Context, name string) (gitshelf.Sandbox, error)
	List(ctx context.Context) ([]gitshelf.Sandbox, error)
	Watch(ctx context.Context, name string) iter.Seq2[gitshelf.Sandbox, error]
	Exec(ctx context.Context, name string, process gitshelf.Process) (status int, err error)
	Logs(ctx context.Context, name string, w io.Writer) error
	Push(ctx context.Context, name string, request gitshelf.PushRequest, revise Reviser) (gitshelf.Publication, error)
	PullRequest(ctx context.Context, name, slot string, request pr.Request, revise Reviser) (pr.Result, error)
	Suspend(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error)
	Resume(ctx context.Context, name string, progress io.Writer, revise Reviser) (gitshelf.Sandbox, error)
	Delete(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error)

	// Close leaves the sandboxes running.
	Close() error
}

// Reviser returns what the config now says of a workspace's slot. A refusal's fix
// may be a change of the config, which must work for a sandbox that exists: its
// work cannot be taken to a new one.
type Reviser func(workspace string, created plan.Slot) Revision

// Revision is a slot as it is to be resumed or published now.
type Revision struct {
	// Slot has the URL and credentials that it was created with.
	Slot plan.Slot
	// URL is another that the config binds a pushed slot to, or "". Moved is the slot
	// at that URL, unless Unfit says why the push rule refuses it.
	URL   string
	Moved plan.Slot
	Unfit error
}

// NoSuchSandbox is the refusal of a name.
func NoSuchSandbox(name string) error {
	return refusal.New(gitshelf.ErrNotFound, "there is no sandbox named %.80q", name).Fix("see the names with: gitshelf workspace list")
}

// NameTaken is the refusal of a create.
func NameTaken(name string, state gitshelf.SandboxState) error {
	return refusal.New(gitshelf.ErrConflict, "there is already a sandbox named %s, which is %s", name, state).
		Fix("choose another name, or run: gitshelf workspace delete %s", name)
}

// NotReady is the refusal of what needs a running sandbox.
func NotReady(name string, state gitshelf.SandboxState, reason string) error {
	switch state {
	case gitshelf.SandboxStarting:
		return refusal.New(gitshelf.ErrConflict, "sandbox %s is still starting", name).Fix("wait until gitshelf workspace list shows it as ready")
	case gitshelf.SandboxFailed:
		return refusal.New(gitshelf.ErrConflict, "sandbox %s failed to start: %s", name, reason).
			Fix("mend that, and create it again under the same name")
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s is %s", name, state).Fix("gitshelf workspace resume %s", name)
}

// PushedSlot returns the index of the slot with this name, or of the only one that is pushed.
func PushedSlot(p plan.Plan, name string) (int, error) {
	var pushed []string
	found := -1
	for i, slot := range p.Slots {
		if slot.Push != nil {
			pushed = append(pushed, pushCommand(p, slot))
		}
		if slot.Name == name || name == "" && slot.Push != nil {
			found = i
		}
	}
	choices := "run one of:\n  " + strings.Join(pushed, "\n  ")
	switch {
	case p.Workspace == "" && (len(pushed) == 0 || found >= 0 && p.Slots[found].Push == nil):
		return 0, refusal.New(gitshelf.ErrRefused, "the Sandbox %s has no such slot with a push", p.Name).
			Fix("give the slot in its spec.slots push: {secretRef: {name: SECRET}}, and suspend and resume it")
	case len(p.Slots) == 0:
		return 0, refusal.New(gitshelf.ErrRefused, "workspace %s has no repository, so there is nothing to push", p.Workspace).
			Fix("give it repos and pushes, and create a new sandbox")
	case found >= 0 && p.Slots[found].Push == nil, len(pushed) == 0:
		slot := p.Slots[max(found, 0)].Name
		return 0, refusal.New(gitshelf.ErrRefused, "workspace %s did not push the slot %s when sandbox %s was created", p.Workspace, slot, p.Name).
			Fix("add this to the workspace, and create a new sandbox:\n  pushes: {%s: {}}", slot)
	case found < 0:
		return 0, refusal.New(gitshelf.ErrNotFound, "sandbox %s has no slot %.80q", p.Name, name).Fix("%s", choices)
	case name == "" && len(pushed) > 1:
		return 0, refusal.Invalid("sandbox %s pushes more than one slot", p.Name).Fix("%s", choices)
	}
	return found, nil
}

func pushCommand(p plan.Plan, slot plan.Slot) string {
	return "gitshelf workspace push " + p.Name + " --slot " + slot.Name
}

// ProjectReplaced refuses to connect a sandbox to a project that only has the name of its own.
func ProjectReplaced(name, project string) error {
	return refusal.New(gitshelf.ErrNotFound, "the project %s of sandbox %s was deleted, and another has its name", project, name).
		Fix("create a new sandbox. Copy out of this one what you need, and remove it: gitshelf workspace delete %s --force", name)
}

// NotAllRestored is the error of a resume that has started the sandbox, or nil if nothing is missing.
func NotAllRestored(name, missing string) error {
	if missing == "" {
		return nil
	}
	return refusal.New(gitshelf.ErrConflict, "sandbox %s is ready, but not with all its work: %s", name, missing).
		Fix("see what it has with: gitshelf workspace exec %s -- sh", name)
}

// SaveWarning is that of a running sandbox, or "".
func SaveWarning(status sandbox.SaveStatus) string {
	if unsaved := status.Unsaved(); unsaved != "" {
		return "not all its work is saved: " + unsaved
	}
	return ""
}

// JoinLosses makes one text of two, either of which may be "".
func JoinLosses(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; and " + second
}
