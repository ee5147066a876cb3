package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	// reasonStopping is that of Ready while a suspension or deletion is under way.
	reasonStopping = "Stopping"

	// The API server refuses an Event with a longer note.
	maxNoteBytes    = 1000
	maxMessageBytes = 8 << 10
)

// note is an Event to be.
type note struct{ kind, reason, message string }

func (p *pass) warn(reason, message string) {
	p.notes = append(p.notes, note{corev1.EventTypeWarning, reason, message})
}

func (p *pass) emitNotes() {
	for _, n := range p.notes {
		if n.reason == reasonWorkLost {
			p.Metrics.losses.WithLabelValues(p.Namespace).Inc()
		}
		p.events.Eventf(p.saved, nil, n.kind, n.reason, "Reconcile", "%s", clip.Bytes(n.message, maxNoteBytes))
	}
	p.notes = nil
}

// setCondition reports whether its status or reason changed.
func setCondition(conditions *[]metav1.Condition, generation int64, kind string, holds bool, reason, message string) bool {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	old := meta.FindStatusCondition(*conditions, kind)
	changed := old == nil || old.Status != status || old.Reason != reason
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: clip.Bytes(message, maxMessageBytes), ObservedGeneration: generation,
	})
	return changed
}

func (p *pass) set(kind string, holds bool, reason, message string) (changed bool) {
	return setCondition(&p.Status.Conditions, p.Generation, kind, holds, reason, message)
}

// waitFor says what a starting sandbox waits for.
func (p *pass) waitFor(reason, message string) {
	p.set(v1alpha1.ConditionReady, false, reason, message)
}

// blocked is waitFor when someone must act.
func (p *pass) blocked(reason, message string) {
	if p.set(v1alpha1.ConditionReady, false, reason, message) {
		p.warn(reason, message)
	}
}

func (p *pass) leaving() bool {
	ready := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == reasonStopping
}

// enter moves the sandbox to a phase, with an Event and a report for the journal.
func (p *pass) enter(phase v1alpha1.SandboxPhase, message string) {
	p.Status.Phase = phase
	p.set(v1alpha1.ConditionReady, phase == v1alpha1.SandboxReady, string(phase), message)
	p.began.Delete(p.UID)
	if phase != v1alpha1.SandboxReady {
		p.Status.Conditions = slices.DeleteFunc(p.Status.Conditions, func(c metav1.Condition) bool { return c.Type != v1alpha1.ConditionReady })
	}
	kind, reason := corev1.EventTypeNormal, ""
	if phase == v1alpha1.SandboxFailed || phase == v1alpha1.SandboxLost {
		kind, reason = corev1.EventTypeWarning, message
	}
	if hasStopped(phase) {
		// Its pod and token are still to be ended.
		p.lookAgainIn(0)
	}
	p.notes = append(p.notes, note{kind, string(phase), message})
	p.queueReport(names.State(phase), reason)
}

func (p *pass) queueReport(state gitshelf.SandboxState, reason string) {
	if p.Spec.Project != "" {
		p.Status.Unreported = append(p.Status.Unreported,
			v1alpha1.Turn{State: string(state), Start: p.Status.Starts, Reason: clip.Bytes(reason, maxMessageBytes), Parked: p.Status.Parked})
	}
}
