package executor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// Resume implements the port. A lost pod took its folders along, so all that
// comes back is what it had saved.
func (e *Executor) Resume(ctx context.Context, name string, progress io.Writer, revise port.Reviser) (gitshelf.Sandbox, error) {
	s, err := e.find(ctx, name)
	switch {
	case err != nil:
	case checkReady(s) == nil:
		s, err = e.replaceToken(ctx, s)
	case s.DeletionTimestamp != nil || s.Status.Phase == v1alpha1.SandboxStarting && !s.Spec.Suspend:
		err = checkReady(s)
	default:
		if s, err = e.restart(ctx, s, progress, revise); err == nil {
			return describe(s), port.NotAllRestored(name, s.Status.Unrestored)
		}
	}
	if err != nil {
		return gitshelf.Sandbox{}, explain(err)
	}
	return describe(s), nil
}

func (e *Executor) restart(ctx context.Context, s *v1alpha1.Sandbox, progress io.Writer, revise port.Reviser) (*v1alpha1.Sandbox, error) {
	// gc may have deleted its Repos. A Sandbox that was applied by hand has no such slots.
	var slots []plan.Slot
	_ = json.Unmarshal([]byte(s.Annotations[names.Slots]), &slots)
	for i, slot := range slots {
		slots[i].Fence = revise(s.Annotations[names.Workspace], slot).Slot.Fence
	}
	known, err := e.readInventory(ctx)
	if err == nil {
		s, err = e.suspend(ctx, s)
	}
	if err == nil {
		err = e.registerAll(ctx, slots, known)
	}
	if err == nil && len(slots) > 0 {
		fence, _ := json.Marshal(known.fence(plan.Plan{Slots: slots, Reads: s.Spec.Reads}.Entries())) // plain data cannot fail
		s, err = e.sandboxes.patch(ctx, s.Name, fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"fence": %s}}`, s.UID, fence))
	}
	if err == nil {
		s, err = e.revisePushes(ctx, s, revise)
	}
	if err == nil {
		s, err = e.setSuspend(ctx, s, false)
	}
	if err != nil {
		return nil, err
	}
	if s, err = e.awaitStart(ctx, s, progress); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		_, undoErr := e.suspend(ctx, s)
		err = errors.Join(err, undoErr)
	}
	return s, err
}

// revisePushes gives the next pod's publisher what the config now lets the agent push.
func (e *Executor) revisePushes(ctx context.Context, s *v1alpha1.Sandbox, revise port.Reviser) (*v1alpha1.Sandbox, error) {
	revised := s.DeepCopy()
	for i, slot := range planOf(s).Slots {
		if push := revised.Spec.Slots[i].Push; push != nil {
			now := revise(s.Annotations[names.Workspace], slot).Slot.Push
			push.Agent, push.DefaultBranch, push.AllowSecrets = now.Agent, now.DefaultBranch, now.AllowSecrets
			push.PullRequest = (*v1alpha1.SlotPullRequest)(now.PullRequest)
		}
	}
	if equality.Semantic.DeepEqual(revised.Spec, s.Spec) {
		return s, nil
	}
	slots, _ := json.Marshal(revised.Spec.Slots) // plain data cannot fail
	return e.sandboxes.patch(ctx, s.Name, fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"slots": %s}}`, s.UID, slots))
}

func (e *Executor) setSuspend(ctx context.Context, s *v1alpha1.Sandbox, suspend bool) (*v1alpha1.Sandbox, error) {
	return e.sandboxes.patch(ctx, s.Name, fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"suspend": %t}}`, s.UID, suspend))
}

func (e *Executor) annotate(ctx context.Context, s *v1alpha1.Sandbox, key, value string) (*v1alpha1.Sandbox, error) {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: s.UID, Annotations: map[string]string{key: value}}})
	if err != nil {
		return nil, err
	}
	return e.sandboxes.patch(ctx, s.Name, patch)
}

func (e *Executor) replaceToken(ctx context.Context, s *v1alpha1.Sandbox) (_ *v1alpha1.Sandbox, outcome error) {
	if s.Spec.Project == "" {
		return s, nil
	}
	request, asked := rand.Text(), time.Now()
	s, err := e.annotate(ctx, s, names.NewToken, request)
	if err != nil {
		return nil, err
	}
	s, err = e.follow(ctx, s, func(s *v1alpha1.Sandbox, gone bool) bool {
		switch valid := condition(s, v1alpha1.ConditionTokenValid); {
		case gone:
			outcome = port.NoSuchSandbox(s.Name)
		case checkReady(s) != nil:
			outcome = checkReady(s)
		case s.Status.TokenRequest != request:
			outcome = checkOperator(asked)
		case valid.Status == metav1.ConditionFalse:
			outcome = asRefusal(gitshelf.ErrConflict, valid.Message)
		default:
			return true
		}
		return outcome != nil
	})
	return s, errors.Join(err, outcome)
}
