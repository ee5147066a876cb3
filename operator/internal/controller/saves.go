package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

// The operator learns what a pod saved from the server, since a pod can go unseen.

const (
	savePoll       = time.Second
	reasonWorkLost = "WorkLost"
)

// ending is what the server knows of a pod that has stopped.
type ending struct {
	// last is the sandbox's newest save that has content.
	last gitshelf.Save
	// whole is set if the pod made that as it stopped. Otherwise doubt says why it may lack something.
	whole bool
	doubt string
	// unknown is why the server could not be asked, or nil.
	unknown error
}

// awaitLastSave keeps the token alive for a pod that may still be saving. One that is
// deleted by force has gone from the API while its containers are yet to be told.
func (p *pass) awaitLastSave(ctx context.Context, pod *corev1.Pod) (end ending, settled bool) {
	if !p.Status.Saves {
		return end, true
	}
	var saves []gitshelf.Save
	server, err := p.serverForLeaving(ctx)
	if err == nil {
		saves, err = server.ListSaves(ctx, p.Spec.Project, gitshelf.SaveFilter{Demand: p.Spec.Demand, SandboxUID: string(p.UID)})
	}
	waited := p.now().Sub(p.Status.StoppingSince.Time)
	if isTransient(err) && (p.DeletionTimestamp.IsZero() || waited < reportPatience) {
		p.lookAgainIn(retryInterval)
		return end, false
	}
	if err != nil {
		return ending{unknown: err}, true
	}
	for _, save := range saves {
		end.whole = save.Final
		if !save.SavedAt.IsZero() {
			end.last = save
		}
	}
	if !end.whole && pod == nil && waited < pods.Grace+graceMargin {
		p.lookAgainIn(savePoll)
		return end, false
	}
	end.doubt = "its pod did not save again as it stopped" + lastWords(pod)
	return end, true
}

// lastWords is the helper's own account of a failure, if the pod is seen before it has gone.
func lastWords(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ended := status.State.Terminated; ended != nil {
			if at := strings.LastIndex(ended.Message, sandbox.NotSaved); at >= 0 {
				return ": " + strings.TrimSpace(ended.Message[at+len(sandbox.NotSaved):])
			}
		}
	}
	return ""
}

// noteEnding records the last save, and what came after it.
func (p *pass) noteEnding(end ending) {
	isLost := p.Status.Phase == v1alpha1.SandboxLost
	switch {
	case end.unknown != nil:
		p.unsaved = "it is not known what it saved, as the server could not be asked: " + refusal.MessageOf(end.unknown)
	case p.Status.Saves:
		status := sandbox.SaveStatus{SavedAt: end.last.SavedAt, LeftOut: end.last.LeftOut}
		if end.whole {
			// The save knows better than the journal whether the last parking had all of the shelf's work.
			p.Status.Parked = end.last.Parked
		} else {
			status.Failure = end.doubt
		}
		p.unsaved, p.Status.Saved, p.Status.SavedAt = status.Unsaved(), "", nil
		if !end.last.SavedAt.IsZero() {
			p.Status.SavedAt = new(metav1.NewTime(end.last.SavedAt))
		}
		if end.last.HoldsWork {
			p.Status.Saved = end.last.ID
		}
	case isLost && p.Status.Pod != "" && p.Spec.Project == "" && len(p.Spec.Slots) > 0:
		p.unsaved = "what it had not published is lost, as it has no project to save to"
	default:
		return
	}
	p.Status.Unsaved = clip.Bytes(p.unsaved, maxMessageBytes)
	if isLost || p.Status.Phase == v1alpha1.SandboxFinished {
		p.noteLoss(names.State(p.Status.Phase), p.unsaved)
	}
}

// noteLoss completes this start's queued report of a state.
func (p *pass) noteLoss(state gitshelf.SandboxState, unsaved string) {
	if unsaved != "" {
		p.warn(reasonWorkLost, unsaved)
	}
	at := slices.IndexFunc(p.Status.Unreported, func(turn v1alpha1.Turn) bool { return turn.State == string(state) && turn.Start == p.Status.Starts })
	if at < 0 {
		return
	}
	turn := &p.Status.Unreported[at]
	turn.Unsaved = clip.Bytes(unsaved, maxMessageBytes)
	if state != gitshelf.SandboxReady {
		turn.Parked, turn.SavedAt, turn.Saved = p.Status.Parked, p.Status.SavedAt, p.Status.Saved
	}
}

// awaitsEnding reports whether a report has to wait until it is known what the pod saved.
func (p *pass) awaitsEnding(turn v1alpha1.Turn) bool {
	isEnd := turn.State == string(gitshelf.SandboxLost) || turn.State == string(gitshelf.SandboxSuspended)
	return isEnd && turn.Start == p.Status.Starts && p.Status.Saves
}
