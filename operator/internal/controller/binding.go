package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

// A Sandbox binds a pod of someone else's making by its name or its owner's, and never by a label
// or an annotation, which whoever claims a warm pod can set. The pod's Attachment is the lock:
// it has the pod's uid as its name, so only one Sandbox can make it.

// TrimPod keeps little of the pods that are nothing to the operator, which must watch them all to find those to bind.
func TrimPod(isAgent func(client.Object) bool) toolscache.TransformFunc {
	return func(object any) (any, error) {
		pod, ok := object.(*corev1.Pod)
		switch {
		case !ok:
			return object, nil
		case pods.IsServed(pod) || pod.Labels[names.Sandbox] != "" || isAgent(pod):
			pod.ManagedFields = nil
			return pod, nil
		}
		return &corev1.Pod{Status: corev1.PodStatus{Phase: pod.Status.Phase}, ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			OwnerReferences: pod.OwnerReferences, DeletionTimestamp: pod.DeletionTimestamp,
		}}, nil
	}
}

// referenceKey is the key in podIndex of what a Sandbox binds.
func referenceKey(ref *v1alpha1.PodReference) string {
	if ref.Owner != nil {
		return ref.Owner.Kind + "/" + ref.Owner.Name
	}
	return "Pod/" + ref.Name
}

// podKeys are those by which a pod can be bound.
func podKeys(pod client.Object) []string {
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return []string{"Pod/" + pod.GetName(), owner.Kind + "/" + owner.Name}
	}
	return []string{"Pod/" + pod.GetName()}
}

func indexBindings(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(indexer.IndexField(ctx, &corev1.Pod{}, podIndex, podKeys),
		indexer.IndexField(ctx, &v1alpha1.Sandbox{}, podIndex, func(object client.Object) []string {
			s := object.(*v1alpha1.Sandbox)
			if s.Spec.Pod == nil {
				return nil
			}
			// The spec may have changed since it bound its pod.
			return []string{referenceKey(s.Spec.Pod), "Pod/" + s.Status.Pod}
		}))
}

// binding returns the sandboxes that have bound a pod, or would.
func (r *Sandboxes) binding(ctx context.Context, pod client.Object) (requests []ctrl.Request) {
	for _, key := range podKeys(pod) {
		requests = append(requests, r.indexed(ctx, pod.GetNamespace(), podIndex, key)...)
	}
	return requests
}

// freePod returns the oldest live pod that the spec names and that no other sandbox has bound.
func (p *pass) freePod(ctx context.Context) (*corev1.Pod, error) {
	var named corev1.PodList
	key := referenceKey(p.Spec.Pod)
	if err := p.cached.List(ctx, &named, client.InNamespace(p.Namespace), client.MatchingFields{podIndex: key}); err != nil {
		return nil, err
	}
	slices.SortFunc(named.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	why := fmt.Sprintf("namespace %s has no running pod of %s", p.Namespace, key)
	for _, pod := range named.Items {
		if lossReason(&pod) != "" {
			continue
		}
		attachment, err := p.findAttachment(ctx, &pod)
		if err != nil || attachment == nil || metav1.IsControlledBy(attachment, p.Sandbox) {
			return &pod, err
		}
		why = fmt.Sprintf("the pod %s is bound by the Sandbox %s", pod.Name, attachment.Labels[names.Sandbox])
	}
	return nil, missingError{v1alpha1.ReasonPodMissing, refusal.Join(why, "create the pod, or name another in spec.pod")}
}

func (p *pass) bindPod(ctx context.Context, slots []pods.Slot) (*corev1.Pod, error) {
	pod, err := p.freePod(ctx)
	if err != nil {
		return nil, err
	}
	// The pod is not ours to fail, and its owner may make a better one.
	if err := pods.CheckSidecar(pod, p.Sandbox); err != nil {
		return nil, missingError{v1alpha1.ReasonPodRefused, err.Error()}
	}
	// So that a mistake in the Sandbox does not use the pod up.
	if p.Spec.Project != "" {
		server, err := p.server(ctx)
		if err == nil {
			err = p.checkProject(ctx, server.Client)
		}
		if err != nil {
			return nil, err
		}
	}
	p.Status.Container = pods.AgentContainer(pod).Name
	made, err := p.findAttachment(ctx, pod)
	if made == nil && err == nil {
		err = p.cached.Create(ctx, p.Attachment(p.Sandbox, slots, pod))
	}
	if apierrors.IsAlreadyExists(err) || made != nil && !metav1.IsControlledBy(made, p.Sandbox) {
		return nil, missingError{v1alpha1.ReasonPodMissing, fmt.Sprintf("another Sandbox has just bound the pod %s", pod.Name)}
	}
	return pod, err
}

// observeEnd reports whether a bound pod has finished. A Job's can do so before it was ever seen to be ready.
func (p *pass) observeEnd(ctx context.Context, pod *corev1.Pod) (finished bool, _ error) {
	if !names.HasEnded(pod) {
		return false, nil
	}
	p.Status.Node = pod.Spec.NodeName
	if p.Status.Phase == v1alpha1.SandboxStarting {
		switch attachment, err := p.findAttachment(ctx, pod); {
		case err != nil || attachment == nil:
			return false, err
		case attachment.Status.Failure != "":
			p.enter(v1alpha1.SandboxFailed, attachment.Status.Failure)
			return true, nil
		case !attachment.Status.Attached:
			return false, nil
		default:
			p.becomeReady(attachment.Status)
		}
	}
	// One that was evicted or deleted did not run to its end, whatever its status.
	if !pod.DeletionTimestamp.IsZero() || pod.Status.Reason != "" {
		return false, nil
	}
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; status.Name == p.Status.Container && ended != nil {
			p.noteExit(&ended.ExitCode)
			p.enter(v1alpha1.SandboxFinished, fmt.Sprintf("the container %s ended with status %d", status.Name, ended.ExitCode))
			return true, nil
		}
	}
	return false, nil
}

// followOwner starts a stopped sandbox again if the owner that it names has made another
// pod, as a Job does after a failure. It reports whether the sandbox stays stopped.
func (p *pass) followOwner(ctx context.Context) (stopped bool, _ error) {
	// One that failed would only fail again, and use up each pod that the owner makes.
	if p.Spec.Pod == nil || p.Spec.Pod.Owner == nil || p.Status.Phase == v1alpha1.SandboxFailed {
		return true, nil
	}
	_, err := p.freePod(ctx)
	if _, isMissing := errors.AsType[missingError](err); isMissing {
		return true, nil
	}
	if err == nil {
		err = p.begin(ctx)
	}
	if err != nil {
		return true, err
	}
	return false, p.launch(ctx)
}
