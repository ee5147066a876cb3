package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/inpod"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

// observe follows a pod that was made. It is nil if it has gone.
func (p *pass) observe(ctx context.Context, pod *corev1.Pod) error {
	if cause := lossReason(pod); cause != "" {
		p.enter(v1alpha1.SandboxLost, refusal.Join(cause, "start it again, with what it had saved: gitshelf workspace resume "+p.Name))
		return nil
	}
	p.Status.Node = pod.Spec.NodeName
	unserved, err := p.readRepos(ctx)
	if err != nil {
		return err
	}
	if p.Status.Phase == v1alpha1.SandboxStarting {
		p.observeStart(pod, unserved)
	}
	if p.Status.Phase == v1alpha1.SandboxReady {
		p.noteStaleness()
		p.noteRestarts(pod)
	}
	if p.Status.Phase != v1alpha1.SandboxFailed {
		return p.keepToken(ctx, pod)
	}
	return nil
}

// lossReason says why a pod is lost, or is "". One on a node that stays unreachable is
// deleted by Kubernetes, once its toleration of that has run out.
func lossReason(pod *corev1.Pod) string {
	if pod == nil {
		return "its pod has vanished"
	}
	detail := pod.Status.Message
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			detail = condition.Message
		}
	}
	switch {
	case !pod.DeletionTimestamp.IsZero():
		return strings.TrimSuffix(fmt.Sprintf("its pod on node %s was deleted: %s", pod.Spec.NodeName, detail), ": ")
	case hasEnded(pod):
		return strings.TrimSuffix(fmt.Sprintf("its pod on node %s has ended: %s", pod.Spec.NodeName, detail), ": ")
	}
	return ""
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// readRepos takes each slot's staleness from its node's entry in its Repo, and
// reports whether the node lacks one.
func (p *pass) readRepos(ctx context.Context) (unserved bool, _ error) {
	for i, slot := range p.Status.Slots {
		var repo v1alpha1.Repo
		if err := p.cached.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: slot.Repo}, &repo); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		switch at := slices.IndexFunc(repo.Status.Nodes, func(node v1alpha1.RepoNode) bool { return node.Name == p.Status.Node }); {
		case repo.Name == "":
			p.Status.Slots[i].Stale = fmt.Sprintf("the Repo %s was deleted, so nothing fetches it", slot.Repo)
		case at < 0:
			unserved = true
		case repo.Status.Nodes[at].Synced:
			p.Status.Slots[i].Stale = ""
		default:
			p.Status.Slots[i].Stale = repo.Status.Nodes[at].LastError
		}
	}
	return unserved, nil
}

func (p *pass) noteRestarts(pod *corev1.Pod) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name != names.AgentContainer || status.RestartCount <= p.Status.Restarts {
			continue
		}
		p.Status.Restarts = status.RestartCount
		// A kubelet that has removed the old container may not say how it ended.
		var how string
		if ended := status.LastTerminationState.Terminated; ended != nil {
			how = fmt.Sprintf(" (%s, status %d)", ended.Reason, ended.ExitCode)
		}
		p.warn("Restarted", "its processes were ended"+how+". Its files are kept, and its command is not run again")
	}
}

func (p *pass) noteStaleness() {
	var stale []string
	for _, slot := range p.Status.Slots {
		if slot.Stale != "" {
			stale = append(stale, fmt.Sprintf("slot %s: %s", slot.Name, slot.Stale))
		}
	}
	if message := strings.Join(stale, "\n"); message == "" {
		p.set(v1alpha1.ConditionStale, false, "Fetched", "the last fetch of every slot succeeded")
	} else if p.set(v1alpha1.ConditionStale, true, "FetchFailed", message) {
		p.warn("Stale", message)
	}
}

func (p *pass) observeStart(pod *corev1.Pod, unserved bool) {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	var outcome inpod.Outcome
	running := 0
	for _, status := range statuses {
		ended, waiting := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated), status.State.Waiting
		if status.Name == names.AttachContainer && ended != nil {
			_ = json.Unmarshal([]byte(ended.Message), &outcome) // a crash leaves its log there instead
		}
		switch {
		case ended != nil && ended.ExitCode != 0:
			p.enter(v1alpha1.SandboxFailed, cmp.Or(outcome.Failure,
				fmt.Sprintf("the container %s ended with status %d (%s): %s", status.Name, ended.ExitCode, ended.Reason, ended.Message)))
			return
		case waiting != nil && slices.Contains(imageTroubles, waiting.Reason):
			p.blocked(v1alpha1.ReasonImageUnavailable,
				refusal.Join("the image "+status.Image+": "+waiting.Message, "check its name and podTemplate.imagePullSecrets"))
			return
		case waiting != nil && strings.HasPrefix(waiting.Reason, "CreateContainer"):
			p.blocked(v1alpha1.ReasonPodRefused, fmt.Sprintf("the container %s cannot be made: %s", status.Name, waiting.Message))
			return
		case status.State.Running != nil && status.Name != names.AttachContainer:
			running++
		}
	}
	if running < len(pod.Spec.Containers) {
		p.waitFor(progress(pod, unserved))
		return
	}
	for i, slot := range p.Status.Slots {
		p.Status.Slots[i].Review = outcome.Reviews[slot.Name]
	}
	p.Status.Saves, p.Status.Unrestored = pods.Saves(pod), outcome.Missing
	p.enter(v1alpha1.SandboxReady, "it runs on node "+p.Status.Node)
	p.noteLoss(gitshelf.SandboxReady, outcome.Missing)
}

var imageTroubles = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}

func progress(pod *corev1.Pod, unserved bool) (reason, message string) {
	switch node := pod.Spec.NodeName; {
	case node == "":
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Message != "" {
				return "Scheduling", "its pod waits for a node: " + condition.Message
			}
		}
		return "Scheduling", "its pod waits for a node"
	case unserved:
		return "Attaching", fmt.Sprintf("it waits for the cache agent of node %s; if that has none, give the DaemonSet the sandboxes' selector and tolerations", node)
	default:
		return "Attaching", "its pod is attaching on node " + node
	}
}
