package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// graceMargin is how long after its grace a pod may take to be seen gone.
const graceMargin = 5 * time.Second

// leave carries a suspension or a deletion through, and reports whether it is done.
func (p *pass) leave(ctx context.Context, pod *corev1.Pod) (done bool, err error) {
	deleting := !p.DeletionTimestamp.IsZero()
	if !deleting && p.Status.Phase == v1alpha1.SandboxSuspended {
		return true, nil
	}
	// Saved first, or a pod that we deleted could be taken for a lost one.
	if p.Status.Pod != "" && !p.leaving() {
		p.waitFor(reasonStopping, "its pod is parking its work and stopping")
		if err := p.save(ctx); err != nil {
			return false, err
		}
	}
	if stopped, err := p.stop(ctx, pod); !stopped {
		return false, err
	}
	isDeletion := func(change v1alpha1.Turn) bool { return change.State == string(gitshelf.SandboxDeleted) }
	switch phase := p.Status.Phase; {
	case !deleting:
		queued := p.Status.Unreported
		p.enter(v1alpha1.SandboxSuspended, "it is suspended")
		// The journal already has the end of one that failed or was lost.
		if phase == v1alpha1.SandboxFailed || phase == v1alpha1.SandboxLost {
			p.Status.Unreported = queued
		}
	case phase == v1alpha1.SandboxFailed && p.Status.Starts == 1: // it never ran
	case !slices.ContainsFunc(p.Status.Unreported, isDeletion):
		p.queueReport(gitshelf.SandboxDeleted, "")
	}
	return true, nil
}

// stop ends the pod, which parks its work, and then the token.
func (p *pass) stop(ctx context.Context, pod *corev1.Pod) (stopped bool, _ error) {
	if pod != nil && pod.DeletionTimestamp.IsZero() {
		p.lookAgainIn(retryInterval)
		return false, client.IgnoreNotFound(p.cached.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}))
	}
	// One on a node that cannot be reached never goes, so it is left behind.
	if pod != nil && !hasEnded(pod) {
		if wait := p.until(pod.DeletionTimestamp.Add(graceMargin)); wait > 0 {
			p.lookAgainIn(wait)
			return false, nil
		}
	}
	p.noteUnparked(pod)
	if !p.revoke(ctx) {
		p.lookAgainIn(retryInterval)
		return false, nil
	}
	p.Status.Pod, p.Status.PodUID = "", ""
	return true, nil
}

// noteUnparked tells of a pod that failed to park, if it is seen before it has gone.
func (p *pass) noteUnparked(pod *corev1.Pod) {
	if pod == nil || p.Status.Token == nil || p.Status.Phase == v1alpha1.SandboxFailed {
		return
	}
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; status.Name == names.AgentContainer && ended != nil && ended.ExitCode != 0 {
			p.warn("NotParked", fmt.Sprintf("it ended with status %d, so what it had not pushed to the shelf may be lost: %s", ended.ExitCode, ended.Message))
		}
	}
}
