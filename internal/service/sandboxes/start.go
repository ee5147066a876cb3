package sandboxes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/workspace"
)

const (
	// maxStarts bounds those under way and the failures that are remembered.
	maxStarts = 20
	// failureShownFor is how long a failed start stays on the page.
	failureShownFor = time.Hour
)

// Start is a request that is under way, or that failed. It is kept in memory,
// since the executor may keep nothing of it.
type Start struct {
	Name, Definition string
	At               time.Time
	// Failure is nil while it is under way.
	Failure *gitshelf.Error
}

// Start passes a request to the manager, and waits for it no longer than
// patience. A failure before that leaves nothing behind, and a later one is among the Starts.
func (d *Desk) Start(ctx context.Context, call access.Call, request workspace.Request, patience time.Duration) error {
	if err := MayStart(call); err != nil {
		return err
	}
	request.Person = authorOf(call)
	if err := d.Manager.Check(request); err != nil {
		return explain(err)
	}
	start, ended := &Start{Name: request.Name, Definition: request.Definition, At: time.Now()}, make(chan error, 1)
	if err := d.remember(start); err != nil {
		return err
	}
	err := d.Go(func(ctx context.Context) {
		ended <- d.settle(start, d.createAsNamed(ctx, call, request))
	})
	if err == nil {
		select {
		case err = <-ended:
		case <-time.After(patience):
			return nil
		}
	}
	_ = d.settle(start, nil) // the caller shows the failure
	if err != nil {
		d.clearAway(ctx, call, *start)
	}
	return err
}

// clearAway deletes the failed sandbox that a start may have left with the executor.
// If that fails too, the sandbox stays on the page, with its button.
func (d *Desk) clearAway(ctx context.Context, call access.Call, start Start) {
	if left, err := d.Manager.Get(ctx, start.Name); err == nil && left.State == gitshelf.SandboxFailed && IsMadeSince(left, start.At) {
		_, _ = d.tend(ctx, call, left, change{Action: gitshelf.SandboxDelete, Name: left.Name})
	}
}

// Dismiss forgets a start that failed.
func (d *Desk) Dismiss(call access.Call, name string) error {
	if err := MayStart(call); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.starts = slices.DeleteFunc(d.starts, func(old *Start) bool { return old.Failure != nil && old.Name == name })
	return nil
}

// createAsNamed adds no suffix, since an admin sees every name. A sandbox of no project has no journal.
func (d *Desk) createAsNamed(ctx context.Context, call access.Call, request workspace.Request) error {
	name := cmp.Or(request.Project, d.Manager.Config().Project)
	if name == "" {
		_, err := d.Manager.Create(ctx, request, nil)
		return err
	}
	project, err := d.open(ctx, call, name, auth.RunSandboxes)
	if err == nil {
		_, err = d.carryOut(ctx, d.creation(call, project, request))
	}
	return err
}

func (d *Desk) remember(start *Start) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.starts = slices.DeleteFunc(d.starts, func(old *Start) bool {
		return old.Failure != nil && (old.Name == start.Name || len(d.starts) >= maxStarts)
	})
	switch {
	case slices.ContainsFunc(d.starts, func(old *Start) bool { return old.Name == start.Name }):
		return refusal.New(gitshelf.ErrConflict, "sandbox %.80q is starting already", start.Name).Fix("wait for it, or choose another name")
	case len(d.starts) >= maxStarts:
		return refusal.New(gitshelf.ErrUnavailable, "%d sandboxes are starting already", maxStarts).Fix("try again once one is ready")
	}
	d.starts = append(d.starts, start)
	return nil
}

// settle keeps a start only if it failed.
func (d *Desk) settle(start *Start, err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil {
		d.starts = slices.DeleteFunc(d.starts, func(old *Start) bool { return old == start })
		return nil
	}
	start.Failure = explain(err)
	return start.Failure
}

// Starts returns those under way and those that failed lately, to an admin.
func (d *Desk) Starts(call access.Call) (starts []Start) {
	if MayStart(call) != nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, start := range slices.Backward(d.starts) {
		if start.Failure == nil || time.Since(start.At) < failureShownFor {
			starts = append(starts, *start)
		}
	}
	return starts
}
