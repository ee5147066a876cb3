package host

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"reflect"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
	"github.com/gitshelf/gitshelf/internal/sandbox/saving"
)

// Get implements the port.
func (e *Executor) Get(ctx context.Context, name string) (gitshelf.Sandbox, error) {
	f, r, err := e.find(ctx, name)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	return e.describe(f, r)
}

func (e *Executor) find(ctx context.Context, name string) (folder, record, error) {
	f, err := e.folder(name)
	if err != nil {
		return f, record{}, err
	}
	r, err := e.current(ctx, f)
	if err == nil && r.State == gitshelf.SandboxDeleted {
		err = executor.NoSuchSandbox(name)
	}
	return f, r, err
}

// List shows a sandbox that cannot be read as failed, so that it hides no other.
func (e *Executor) List(ctx context.Context) ([]gitshelf.Sandbox, error) {
	folders, err := e.folders()
	all := []gitshelf.Sandbox{}
	for _, f := range folders {
		switch found, err := e.Get(ctx, f.name); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			all = append(all, found)
		case !errors.Is(err, gitshelf.ErrNotFound):
			all = append(all, gitshelf.Sandbox{Name: f.name, State: gitshelf.SandboxFailed, Reason: err.Error(), Slots: []gitshelf.SandboxSlot{}})
		}
	}
	return all, err
}

// Watch reads the record often, and asks the runtime seldom.
func (e *Executor) Watch(ctx context.Context, name string) iter.Seq2[gitshelf.Sandbox, error] {
	return func(yield func(gitshelf.Sandbox, error) bool) {
		if err := e.watch(ctx, name, func(now gitshelf.Sandbox) bool { return yield(now, nil) }); err != nil {
			yield(gitshelf.Sandbox{}, err)
		}
	}
}

// watch shows each change, until the sandbox is deleted or show returns false.
func (e *Executor) watch(ctx context.Context, name string, show func(gitshelf.Sandbox) bool) error {
	f, r, err := e.find(ctx, name)
	if err != nil {
		return err
	}
	var last gitshelf.Sandbox
	uid, askedRuntime := r.UID, time.Now()
	for r.UID == uid {
		now, err := e.describe(f, r)
		if err != nil {
			return err
		}
		last.SavedAt = now.SavedAt // A save is no change to tell of.
		if !reflect.DeepEqual(now, last) && !show(now) || now.State == gitshelf.SandboxDeleted {
			return nil
		}
		last = now
		if err := timing.Sleep(ctx, recordInterval); err != nil {
			return err
		}
		if time.Since(askedRuntime) > lossInterval {
			r, err = e.current(ctx, f)
			askedRuntime = time.Now()
		} else {
			r, err = f.read()
		}
		if errors.Is(err, gitshelf.ErrNotFound) {
			break
		}
		if err != nil {
			return err
		}
	}
	// Its record is gone, or is that of a later sandbox with its name.
	last.State = gitshelf.SandboxDeleted
	show(last)
	return nil
}

func (e *Executor) show(f folder) (gitshelf.Sandbox, error) {
	r, err := f.read()
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	return e.describe(f, r)
}

func (e *Executor) describe(f folder, r record) (gitshelf.Sandbox, error) {
	s, err := e.site(f, r)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	p := r.Plan
	shown := gitshelf.Sandbox{
		Name: p.Name, Workspace: p.Workspace, Executor: r.Executor, State: r.State, Reason: r.Reason, Branch: p.Branch,
		Project: s.view.Project, ProjectName: p.Project, Demand: p.Demand, Person: p.Person, Work: s.view.Work,
		Slots: []gitshelf.SandboxSlot{}, Parked: r.Parked, ExitStatus: r.ExitStatus, CreatedAt: r.CreatedAt,
		ProjectUID: r.ProjectUID, SavedAt: r.Save.At, Unsaved: r.Unsaved,
	}
	status := saving.Status(s.box.Mounts.Scratch)
	if !status.SavedAt.IsZero() {
		shown.SavedAt = status.SavedAt
	}
	if r.State == gitshelf.SandboxSuspended || r.State == gitshelf.SandboxDeleted {
		shown.Saved = r.Save.withWork()
	}
	if r.State == gitshelf.SandboxReady && r.unfinished() {
		shown.ExitStatus = nil // The stop may be what ended the command.
	}
	if r.Start != "" && shown.ExitStatus == nil && r.State == gitshelf.SandboxReady && !r.unfinished() {
		shown.ExitStatus = pid1.ExitStatus(s.box.Mounts.Scratch, r.Start)
	}
	for i, slot := range p.Slots {
		entry := gitshelf.SandboxSlot{Name: slot.Name, URL: slot.URL, Path: filepath.Join(s.view.Work, slot.Name, p.Branch)}
		if i < len(r.Slots) {
			entry.Review, entry.StaleReason = r.Slots[i].Review, mount.Mount(r.Slots[i].Cache).Freshness().Error
			entry.Stale = entry.StaleReason != ""
		}
		shown.Slots = append(shown.Slots, entry)
	}
	for _, warning := range []string{r.tokenWarning(), r.Upkeep.Lacks, executor.SaveWarning(status)} {
		if warning != "" && r.State == gitshelf.SandboxReady {
			shown.Warnings = append(shown.Warnings, warning)
		}
	}
	return shown, nil
}

// notReady is the refusal of what needs a running sandbox.
func notReady(r record) error {
	if r.Closing || r.Ending != nil {
		return refusal.New(gitshelf.ErrConflict, "sandbox %s is being stopped", r.Plan.Name).Fix("see how that ends with: gitshelf workspace list")
	}
	return executor.NotReady(r.Plan.Name, r.State, r.Reason)
}
