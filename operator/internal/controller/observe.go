package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

// observe follows a pod that was made or bound. It is nil if it has gone.
func (p *pass) observe(ctx context.Context, pod *corev1.Pod) error {
	if p.Spec.Pod != nil && pod != nil {
		if ended, err := p.observeEnd(ctx, pod); ended || err != nil {
			return err
		}
	}
	if cause := lossReason(pod); cause != "" {
		p.enter(v1alpha1.SandboxLost, refusal.Join(cause, p.startAgain()))
		if pod != nil && pod.Status.Reason == "DeadlineExceeded" {
			p.noteFinish()
		}
		return nil
	}
	p.Status.Node = pod.Spec.NodeName
	if err := p.readRepos(ctx); err != nil {
		return err
	}
	switch {
	case p.Status.Phase != v1alpha1.SandboxStarting:
	case !pods.IsServed(pod):
		p.enter(v1alpha1.SandboxFailed, refusal.Join("gitshelf was upgraded while it started", p.startAgain()))
	default:
		attachment, err := p.release(ctx, pod)
		if err != nil {
			return p.hindered(err)
		}
		p.observeStart(pod, attachment.Status)
	}
	if p.Status.Phase == v1alpha1.SandboxReady {
		attachment, err := p.findAttachment(ctx, pod)
		if err != nil {
			return err
		}
		if attachment != nil {
			p.noteReport(attachment.Status)
		}
		p.noteStaleness()
		p.noteRestarts(pod)
	}
	if p.Status.Phase != v1alpha1.SandboxFailed {
		return p.keepToken(ctx, pod)
	}
	return nil
}

func (p *pass) startAgain() string {
	switch {
	case p.Spec.Pod != nil && p.Spec.Pod.Owner != nil && p.Spec.Project != "":
		return "its owner's next pod gets what it had saved; or take that with: gitshelf workspace recover " + p.Name + " --project " + p.Spec.Project
	case p.Annotations[names.Workspace] == "":
		return "start it again, with what it had saved: set spec.suspend and clear it again, or run gitshelf workspace resume " + p.Name
	}
	return "start it again, with what it had saved: gitshelf workspace resume " + p.Name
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
	case !names.HasEnded(pod):
	case detail == "" || strings.Contains(detail, "EmptyDir"):
		// A kubelet may give no reason for an eviction after which the containers ended well.
		return fmt.Sprintf("its pod on node %s was evicted, as when a volume outgrows the Sandbox's podTemplate.sizeLimit: %s",
			pod.Spec.NodeName, cmp.Or(strings.TrimSpace(detail), "the pod's Events say why"))
	default:
		return fmt.Sprintf("its pod on node %s has ended: %s", pod.Spec.NodeName, detail)
	}
	return ""
}

// readRepos takes each slot's staleness from its node's entry in its Repo.
func (p *pass) readRepos(ctx context.Context) error {
	for i, slot := range p.Status.Slots {
		var repo v1alpha1.Repo
		if err := p.cached.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: slot.Repo}, &repo); client.IgnoreNotFound(err) != nil {
			return err
		}
		switch at := slices.IndexFunc(repo.Status.Nodes, func(node v1alpha1.RepoNode) bool { return node.Name == p.Status.Node }); {
		case repo.Name == "":
			p.Status.Slots[i].Stale = fmt.Sprintf("the Repo %s was deleted, so nothing fetches it", slot.Repo)
		case at < 0 || repo.Status.Nodes[at].Synced:
			p.Status.Slots[i].Stale = ""
		default:
			p.Status.Slots[i].Stale = repo.Status.Nodes[at].LastError
		}
	}
	return nil
}

// noteReport follows what a running pod's node says of it.
func (p *pass) noteReport(report nodeapi.AttachmentStatus) {
	if report.CacheLost == "" {
		p.set(v1alpha1.ConditionReady, true, string(v1alpha1.SandboxReady), p.runsOn())
	} else {
		p.blocked(v1alpha1.ReasonCacheLost, report.CacheLost)
	}
	if report.Refills > p.Status.Refills {
		p.Status.Refills = report.Refills
		p.warn("Refilled", "its node lost a cache, and has cloned it again. Commits that upstream has dropped since are missing: git fsck in a slot shows any")
	}
	switch {
	case !p.Status.Saves:
	case report.SaveFailure == "":
		p.set(v1alpha1.ConditionSaveFailing, false, "Saved", "its last save worked")
	case p.set(v1alpha1.ConditionSaveFailing, true, "SaveFailed", report.SaveFailure):
		p.warn("SaveFailed", report.SaveFailure)
	}
	if p.Spec.Pod == nil {
		p.noteExit(report.ExitCode)
	}
}

func (p *pass) runsOn() string { return "it runs on node " + p.Status.Node }

func (p *pass) noteExit(code *int32) {
	if code != nil && p.Status.ExitCode == nil {
		p.Status.ExitCode = code
		p.noteFinish()
	}
}

// noteFinish starts the time to live.
func (p *pass) noteFinish() {
	// Rounded up, as a timestamp is cut to the second, and a time to live must not be short.
	p.Status.FinishedAt = cmp.Or(p.Status.FinishedAt, new(metav1.NewTime(p.now().Add(time.Second).Truncate(time.Second))))
	p.outlivedItsTTL()
}

func (p *pass) noteRestarts(pod *corev1.Pod) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name != cmp.Or(p.Status.Container, names.AgentContainer) || status.RestartCount <= p.Status.Restarts {
			continue
		}
		p.Status.Restarts = status.RestartCount
		// A kubelet that has removed the old container may not say how it ended.
		var how string
		if ended := status.LastTerminationState.Terminated; ended != nil {
			how = fmt.Sprintf(" (%s, status %d)", ended.Reason, ended.ExitCode)
		}
		then := ", and its command is not run again"
		if p.Spec.Pod != nil {
			then = ""
		}
		p.warn("Restarted", "its processes were ended"+how+". Its files are kept"+then)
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

// observeStart judges our containers by name, since a webhook may have added others.
func (p *pass) observeStart(pod *corev1.Pod, report nodeapi.AttachmentStatus) {
	if report.Failure != "" {
		p.enter(v1alpha1.SandboxFailed, report.Failure)
		return
	}
	isOurs := func(name string) bool {
		return p.Spec.Pod == nil && (name == names.AgentContainer || name == names.PublisherContainer)
	}
	running := map[string]bool{}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		running[status.Name] = status.State.Running != nil
		switch ended, waiting := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated), status.State.Waiting; {
		case isOurs(status.Name) && !report.Attached && ended != nil && ended.ExitCode != 0:
			p.enter(v1alpha1.SandboxFailed, fmt.Sprintf("the container %s ended with status %d (%s): %s", status.Name, ended.ExitCode, ended.Reason, ended.Message))
			return
		case waiting != nil && slices.Contains(imageTroubles, waiting.Reason):
			p.blocked(v1alpha1.ReasonImageUnavailable,
				refusal.Join("the image "+status.Image+": "+waiting.Message, "check its name and podTemplate.imagePullSecrets"))
			return
		case waiting != nil && strings.HasPrefix(waiting.Reason, "CreateContainer"):
			p.blocked(v1alpha1.ReasonPodRefused, fmt.Sprintf("the container %s cannot be made: %s", status.Name, waiting.Message))
			return
		}
	}
	if !report.Attached || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return isOurs(c.Name) && !running[c.Name] }) {
		p.waitFor(p.progress(pod, report))
		return
	}
	p.becomeReady(report)
}

func (p *pass) becomeReady(report nodeapi.AttachmentStatus) {
	for i, slot := range p.Status.Slots {
		p.Status.Slots[i].Review = report.Reviews[slot.Name]
	}
	p.Status.Saves, p.Status.Unrestored, p.Status.Notices = p.Spec.Project != "", report.Unrestored, report.Notices
	if began, ok := p.began.Load(p.UID); ok {
		p.Metrics.starts.Observe(p.now().Sub(began.(time.Time)).Seconds())
	}
	p.enter(v1alpha1.SandboxReady, p.runsOn())
	p.noteLoss(gitshelf.SandboxReady, report.Unrestored)
}

var imageTroubles = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}

// agentPatience is how long a node may take to mount a pod's volumes before that is worth a word.
const agentPatience = 20 * time.Second

func (p *pass) progress(pod *corev1.Pod, report nodeapi.AttachmentStatus) (reason, message string) {
	node, unmounted, since := pod.Spec.NodeName, true, p.now()
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodScheduled && node == "" && condition.Message != "":
			return "Scheduling", "its pod waits for a node: " + condition.Message
		case condition.Type == corev1.PodScheduled:
			since = condition.LastTransitionTime.Time
		case condition.Type == corev1.PodReadyToStartContainers:
			unmounted = condition.Status != corev1.ConditionTrue
		}
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil && ended.ExitCode != 0 && status.State.Running == nil {
			return "Attaching", fmt.Sprintf("its pod waits for the init container %s, which ended with status %d", status.Name, ended.ExitCode)
		}
	}
	switch {
	case node == "":
		return "Scheduling", "its pod waits for a node"
	case report.Progress != "":
		return "Attaching", fmt.Sprintf("node %s is fetching: %s", node, report.Progress)
	case unmounted && p.now().Sub(since) > agentPatience:
		return "Attaching", fmt.Sprintf("its pod waits for its volumes or its runtime, and its Events say why; if node %s has no cache agent, "+
			"give the DaemonSet the sandboxes' selector and tolerations", node)
	case unmounted:
		p.lookAgainIn(agentPatience)
	}
	return "Attaching", "its pod is attaching on node " + node
}
