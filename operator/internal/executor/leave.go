package executor

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// searchTimeout bounds a forced departure's look for work, as its node may be unreachable.
const searchTimeout = time.Minute

// Suspend implements the port.
func (e *Executor) Suspend(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error) {
	var unkept error
	left, err := e.leave(ctx, name, port.Departure{To: gitshelf.SandboxSuspended, Force: force}, func(ctx context.Context, s *v1alpha1.Sandbox) (*v1alpha1.Sandbox, error) {
		unkept = e.keepAgentsRecords(ctx, s)
		return e.suspend(ctx, s)
	})
	if unkept != nil {
		left.Warnings = append(left.Warnings, lostRecordNote(unkept))
	}
	return left, err
}

// Delete implements the port.
func (e *Executor) Delete(ctx context.Context, name string, force bool) (gitshelf.Sandbox, error) {
	return e.leave(ctx, name, port.Departure{To: gitshelf.SandboxDeleted, Force: force}, func(ctx context.Context, s *v1alpha1.Sandbox) (*v1alpha1.Sandbox, error) {
		if err := e.sandboxes.delete(ctx, s.Name, metav1.Preconditions{UID: &s.UID}); err != nil {
			return nil, err
		}
		return e.awaitGone(ctx, s)
	})
}

func (e *Executor) leave(ctx context.Context, name string, d port.Departure, end func(context.Context, *v1alpha1.Sandbox) (*v1alpha1.Sandbox, error)) (gitshelf.Sandbox, error) {
	s, err := e.find(ctx, name)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	d.Plan, d.From, d.Saves = planOf(s), names.State(s.Status.Phase), s.Status.Saves
	before := e.describeFully(ctx, s)
	dropped := e.rescue(ctx, s, d)
	if ctx.Err() != nil || dropped != nil && !d.Force {
		return gitshelf.Sandbox{}, cmp.Or(ctx.Err(), dropped)
	}
	if s, err = end(ctx, s); err != nil {
		return gitshelf.Sandbox{}, explain(err)
	}
	left := describe(s)
	left.State, left.Reason, left.ExitStatus, left.Warnings = d.To, "", before.ExitStatus, nil
	switch unsaved := s.Status.Unsaved; {
	case d.Saves && unsaved != "" && !d.Force:
		return left, refusal.New(gitshelf.ErrConflict, "sandbox %s is %s, but %s", name, d.To, unsaved).
			Fix("see what it did save with: gitshelf workspace saves --project %s", s.Spec.Project)
	case d.Saves && unsaved != "":
		left.Warnings = []string{"dropped by force: " + unsaved}
	case !d.Saves && dropped != nil:
		left.Warnings = []string{"dropped by force: " + refusal.MessageOf(dropped)}
	}
	return left, nil
}

// rescue returns what would be lost. It saves or parks to learn whether that works;
// the pod does both again as it stops, when nothing else runs in it.
func (e *Executor) rescue(ctx context.Context, s *v1alpha1.Sandbox, d port.Departure) error {
	switch {
	case checkReady(s) != nil, d.Saves && d.Force:
		return nil
	case d.RestsOnSaving():
		return d.Save(ctx, e.helper(s))
	}
	if d.Force {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, searchTimeout)
		defer cancel()
	}
	unpublished := d.CheckPublished(ctx, e.helper(s))
	if unpublished != nil && !d.Force || s.Spec.Project == "" {
		return unpublished
	}
	_, err := d.Park(ctx, e.helper(s))
	if err == nil || unpublished != nil {
		return unpublished
	}
	fix := "mend that, and run this again"
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		fix = refused.Fix
	}
	return refusal.New(gitshelf.ErrConflict, "what sandbox %s never pushed to its shelf cannot be parked: %s", s.Name, refusal.MessageOf(err)).
		Fix("%s\nif its token was revoked: gitshelf workspace resume %s\n%s", fix, s.Name, d.OrForce())
}

func (e *Executor) suspend(ctx context.Context, s *v1alpha1.Sandbox) (*v1alpha1.Sandbox, error) {
	s, err := e.setSuspend(ctx, s, true)
	if err != nil {
		return nil, err
	}
	return e.awaitStop(ctx, s, func(s *v1alpha1.Sandbox) bool { return s.Status.Phase == v1alpha1.SandboxSuspended })
}

func (e *Executor) awaitGone(ctx context.Context, s *v1alpha1.Sandbox) (*v1alpha1.Sandbox, error) {
	return e.awaitStop(ctx, s, func(*v1alpha1.Sandbox) bool { return false })
}

// stopPatience covers a pod's grace, and a change of the operator's leader.
const stopPatience = 3 * time.Minute

func (e *Executor) awaitStop(ctx context.Context, s *v1alpha1.Sandbox, stopped func(*v1alpha1.Sandbox) bool) (_ *v1alpha1.Sandbox, outcome error) {
	asked := time.Now()
	s, err := e.follow(ctx, s, func(s *v1alpha1.Sandbox, gone bool) bool {
		if !gone && !stopped(s) && time.Since(asked) > stopPatience {
			outcome = refusal.New(gitshelf.ErrUnavailable, "sandbox %s has not stopped yet", s.Name).
				Fix("check that the operator runs and reaches the server: kubectl describe sandboxes.gitshelf.dev %s", s.Name)
		}
		return stopped(s) || outcome != nil
	})
	return s, errors.Join(err, outcome)
}
