package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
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
		p.waitFor(reasonStopping, "its pod is saving its work and stopping")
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
		// The journal already has the end of one that stopped by itself.
		if hasStopped(phase) {
			p.Status.Unreported = queued
		} else {
			p.noteLoss(gitshelf.SandboxSuspended, p.unsaved)
		}
	case phase == v1alpha1.SandboxFailed && p.Status.Starts == 1: // it never ran
	case !slices.ContainsFunc(p.Status.Unreported, isDeletion):
		p.queueReport(gitshelf.SandboxDeleted, "")
		if phase == v1alpha1.SandboxLost || phase == v1alpha1.SandboxFinished {
			p.unsaved = "" // The report of that end has it.
		}
		p.noteLoss(gitshelf.SandboxDeleted, p.unsaved)
	}
	return true, nil
}

// stop ends the pod, which saves and parks its work, and then the token.
func (p *pass) stop(ctx context.Context, pod *corev1.Pod) (stopped bool, _ error) {
	if p.Status.Saves && p.Status.StoppingSince == nil {
		p.Status.StoppingSince = new(metav1.NewTime(p.now()))
	}
	// A pod of someone else's that has ended stays, with its log.
	if pod != nil && pod.DeletionTimestamp.IsZero() && (p.Spec.Pod == nil || !names.HasEnded(pod)) {
		p.lookAgainIn(retryInterval)
		return false, client.IgnoreNotFound(p.cached.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}))
	}
	// One on a node that cannot be reached never goes, so it is left behind.
	if pod != nil && !names.HasEnded(pod) {
		if wait := p.until(pod.DeletionTimestamp.Add(graceMargin)); wait > 0 {
			p.lookAgainIn(wait)
			return false, nil
		}
	}
	ending, settled := p.awaitLastSave(ctx, pod)
	if !settled {
		return false, nil
	}
	if !p.revoke(ctx) {
		p.lookAgainIn(retryInterval)
		return false, nil
	}
	if p.Status.PodUID != "" {
		attachment := &nodeapi.Attachment{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: string(p.Status.PodUID)}}
		if err := p.cached.Delete(ctx, attachment); client.IgnoreNotFound(err) != nil {
			return false, err
		}
	}
	p.began.Delete(p.UID)
	p.noteEnding(ending)
	p.Status.Pod, p.Status.PodUID, p.Status.Saves, p.Status.StoppingSince = "", "", false, nil
	return true, nil
}
