package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	// operatorPatience covers a change of the operator's leader.
	operatorPatience = time.Minute
	undoTimeout      = 2 * time.Minute
)

var blockedReasons = []string{
	v1alpha1.ReasonRepoMissing, v1alpha1.ReasonServiceTokenMissing, v1alpha1.ReasonPodRefused, v1alpha1.ReasonImageUnavailable, v1alpha1.ReasonPodMissing,
}

// Create implements the port.
func (e *Executor) Create(ctx context.Context, p plan.Plan, progress io.Writer) (gitshelf.Sandbox, error) {
	s, err := e.submit(ctx, p)
	if err != nil {
		return gitshelf.Sandbox{}, explain(err)
	}
	if s, err = e.awaitStart(ctx, s, progress); err == nil {
		return describe(s), nil
	}
	// One that failed stays, to be seen. Any other would go on starting.
	if s.Status.Phase != v1alpha1.SandboxFailed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		undoErr := e.sandboxes.delete(ctx, s.Name, metav1.Preconditions{UID: &s.UID})
		if s.Status.Phase != "" && undoErr == nil {
			_, undoErr = e.awaitGone(ctx, s)
		}
		err = errors.Join(err, explain(undoErr))
	}
	return gitshelf.Sandbox{}, err
}

func (e *Executor) submit(ctx context.Context, p plan.Plan) (*v1alpha1.Sandbox, error) {
	known, err := e.readInventory(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newSandbox(p, known)
	if err == nil {
		err = known.check(p)
	}
	if err == nil {
		err = e.freeName(ctx, p.Name)
	}
	if err == nil {
		err = e.registerAll(ctx, p.Slots, known)
	}
	if err != nil {
		return nil, err
	}
	if s, err = e.sandboxes.create(ctx, s); apierrors.IsAlreadyExists(err) {
		err = port.NameTaken(p.Name, gitshelf.SandboxStarting)
	}
	return s, err
}

func (e *Executor) registerAll(ctx context.Context, slots []plan.Slot, known inventory) error {
	for _, slot := range slots {
		if err := e.register(ctx, slot, known); err != nil {
			return err
		}
	}
	return nil
}

// freeName takes the name from a sandbox that never ran.
func (e *Executor) freeName(ctx context.Context, name string) error {
	old, err := e.sandboxes.get(ctx, name)
	if old == nil {
		return err
	}
	if old.Status.Phase != v1alpha1.SandboxFailed || old.Status.Starts > 1 {
		return port.NameTaken(name, names.State(old.Status.Phase))
	}
	if err = e.sandboxes.delete(ctx, name, metav1.Preconditions{UID: &old.UID}); err == nil {
		_, err = e.awaitGone(ctx, old)
	}
	return err
}

// awaitStart follows a start that was just asked for, until it is ready or has come to nothing.
func (e *Executor) awaitStart(ctx context.Context, s *v1alpha1.Sandbox, progress io.Writer) (_ *v1alpha1.Sandbox, outcome error) {
	var shown string
	asked, generation := time.Now(), s.Generation
	s, err := e.follow(ctx, s, func(s *v1alpha1.Sandbox, gone bool) bool {
		switch ready := condition(s, v1alpha1.ConditionReady); {
		case gone || s.DeletionTimestamp != nil || s.Spec.Suspend:
			outcome = refusal.New(gitshelf.ErrConflict, "sandbox %s was deleted or suspended as it started", s.Name).Fix("see gitshelf workspace list")
		case ready.ObservedGeneration < generation:
			outcome = checkOperator(asked)
		case s.Status.Phase == v1alpha1.SandboxReady:
			fmt.Fprint(progress, s.Status.Notices)
			return true
		case slices.Contains(blockedReasons, ready.Reason):
			outcome = asRefusal(gitshelf.ErrUnavailable, ready.Message)
		// Not before its pod and token have gone.
		case s.Status.Phase != v1alpha1.SandboxStarting && s.Status.Pod == "" && len(s.Status.Unreported) == 0:
			outcome = asRefusal(cmp.Or(gitshelf.Code(s.Status.FailureCode), gitshelf.ErrUnavailable), ready.Message)
		case s.Status.Phase == v1alpha1.SandboxStarting && ready.Message != shown:
			shown = ready.Message
			fmt.Fprintf(progress, "Sandbox %s: %s\n", s.Name, shown)
		}
		return outcome != nil
	})
	return s, errors.Join(err, outcome)
}

func checkOperator(asked time.Time) error {
	if time.Since(asked) < operatorPatience {
		return nil
	}
	return refusal.New(gitshelf.ErrUnavailable, "no operator has answered in %s", operatorPatience).
		Fix("check that the chart's operator runs, and then see gitshelf workspace list")
}

func asRefusal(code gitshelf.Code, text string) error {
	message, fix := refusal.Split(text)
	if fix == "" {
		fix = "mend that, and run this again"
	}
	return refusal.New(code, "%s", message).Fix("%s", fix)
}
