package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

// missingError is something that a start waits for, as it may be applied next.
type missingError struct{ reason, message string }

func (e missingError) Error() string { return e.message }

// begin saves the pod's name before there is a pod, so that none is ever unknown.
func (p *pass) begin(ctx context.Context) error {
	status := &p.Status
	status.Starts++
	status.Phase, status.Pod, status.PodUID, status.Node, status.Container = v1alpha1.SandboxStarting, "", "", "", ""
	status.Restarts, status.Refills, status.FailureCode, status.TokenRequest = 0, 0, "", p.Annotations[names.NewToken]
	status.Unrestored, status.Notices, status.ExitCode, status.FinishedAt = "", "", nil, nil
	if p.Spec.Pod == nil {
		status.Pod = pods.Name(p.Sandbox)
	}
	p.began.Store(p.UID, p.now())
	// Its time is then that of this start, and not of the last stop.
	meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionReady)
	p.waitFor("Starting", "it is being given a pod")
	return p.save(ctx)
}

// launch makes a pod, or binds the one that the spec names.
func (p *pass) launch(ctx context.Context) error {
	obtain := p.makePod
	if p.Spec.Pod != nil {
		obtain = p.bindPod
	}
	slots, err := p.bindSlots(ctx)
	var pod *corev1.Pod
	if err == nil {
		pod, err = obtain(ctx, slots)
	}
	if err != nil {
		return p.hindered(err)
	}
	p.Status.Pod, p.Status.PodUID, p.Status.Slots = pod.Name, pod.UID, nil
	for _, slot := range slots {
		p.Status.Slots = append(p.Status.Slots, v1alpha1.SlotStatus{
			Name: slot.Name, Repo: slot.Repo.Name, URL: slot.URL, Path: path.Join(sandbox.WorkDir, slot.Name, p.Spec.Branch),
		})
	}
	err = p.observe(ctx, pod)
	for _, slot := range slots {
		p.touch(ctx, slot.Repo)
	}
	return err
}

// hindered says what a start waits for, or fails it. It returns an error that is neither.
func (p *pass) hindered(err error) error {
	missing, isMissing := errors.AsType[missingError](err)
	refused, isRefusal := errors.AsType[*gitshelf.Error](err)
	switch {
	case isMissing:
		p.blocked(missing.reason, missing.message)
	case isRefusal && isTransient(err):
		p.waitFor("ServerUnavailable", err.Error())
	case isRefusal || apierrors.IsInvalid(err):
		p.Status.FailureCode = string(cmp.Or(refused, &gitshelf.Error{Code: gitshelf.ErrInvalid}).Code)
		p.enter(v1alpha1.SandboxFailed, err.Error())
	// A quota frees up, and a namespace's Pod Security level can be changed.
	case apierrors.IsForbidden(err) || apierrors.IsAlreadyExists(err):
		p.blocked(v1alpha1.ReasonPodRefused, err.Error())
		p.lookAgainIn(refusedInterval)
		return nil
	default:
		return err
	}
	p.lookAgainIn(retryInterval)
	return nil
}

func (p *pass) makePod(ctx context.Context, slots []pods.Slot) (*corev1.Pod, error) {
	token, err := p.prepareToken(ctx)
	if err != nil {
		return nil, err
	}
	pod := p.Build(p.Sandbox, slots, token)
	if err := p.cached.Create(ctx, pod); err != nil {
		return nil, err
	}
	p.Status.PodUID = pod.UID
	return pod, p.cached.Create(ctx, p.Attachment(p.Sandbox, slots, pod))
}

// release lets a starting pod's node attach it, once it has a grant and a node. It returns the pod's Attachment.
func (p *pass) release(ctx context.Context, pod *corev1.Pod) (*nodeapi.Attachment, error) {
	attachment, err := p.findAttachment(ctx, pod)
	// The pass that made the pod was cut short.
	if err == nil && attachment == nil {
		var slots []pods.Slot
		if slots, err = p.bindSlots(ctx); err == nil {
			attachment = p.Attachment(p.Sandbox, slots, pod)
			err = p.cached.Create(ctx, attachment)
		}
	}
	if err == nil && p.Spec.Project != "" && p.Status.Token == nil {
		err = p.grant(ctx, pod)
		// A failure would delete a pod that is someone else's, and is still unused.
		if _, isRefusal := errors.AsType[*gitshelf.Error](err); isRefusal && !isTransient(err) && p.Spec.Pod != nil {
			err = missingError{v1alpha1.ReasonPodRefused, err.Error()}
		}
	}
	if err != nil || pod.Spec.NodeName == "" || attachment.Labels[names.Node] != "" {
		return attachment, err
	}
	labelled := attachment.DeepCopy()
	metav1.SetMetaDataLabel(&labelled.ObjectMeta, names.Node, names.NodeLabel(pod.Spec.NodeName))
	return attachment, p.cached.Patch(ctx, labelled, client.MergeFrom(attachment))
}

// findAttachment returns nil if the pod has none. It may be another sandbox's.
func (p *pass) findAttachment(ctx context.Context, pod *corev1.Pod) (*nodeapi.Attachment, error) {
	attachment, key := &nodeapi.Attachment{}, client.ObjectKey{Namespace: p.Namespace, Name: string(pod.UID)}
	err := p.cached.Get(ctx, key, attachment)
	if err != nil && p.Status.Phase == v1alpha1.SandboxStarting {
		err = p.live.Get(ctx, key, attachment) // The cache may not have it yet.
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return attachment, nil
}

func (p *pass) bindSlots(ctx context.Context) (slots []pods.Slot, _ error) {
	for _, slot := range p.Spec.Slots {
		// Live, since whoever made the sandbox may just have made or changed it.
		repo := &v1alpha1.Repo{}
		err := p.live.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: slot.Repo}, repo)
		if apierrors.IsNotFound(err) {
			err = missingError{v1alpha1.ReasonRepoMissing, refusal.Join(
				fmt.Sprintf("slot %s names the Repo %s, which namespace %s lacks", slot.Name, slot.Repo, p.Namespace),
				"apply that Repo, or run gitshelf up")}
		}
		if err != nil {
			return nil, err
		}
		bound, err := pods.Bind(slot, repo)
		if err != nil {
			return nil, err
		}
		slots = append(slots, bound)
	}
	var repos v1alpha1.RepoList
	if err := p.cached.List(ctx, &repos, client.InNamespace(p.Namespace)); err != nil {
		return nil, err
	}
	for _, slot := range slots {
		repos.Items = append(repos.Items, *slot.Repo)
	}
	var forge []string
	for _, repo := range repos.Items {
		forge = append(forge, pods.RepoSecrets(&repo)...)
	}
	var sandboxes v1alpha1.SandboxList
	if err := p.cached.List(ctx, &sandboxes, client.InNamespace(p.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for _, other := range sandboxes.Items {
		forge = slices.Concat(forge, pods.PushSecrets(&other), pods.FenceSecrets(&other))
	}
	return slots, pods.CheckSecrets(p.Sandbox, forge)
}

// touch moves the clock by which gc judges a Repo.
func (p *pass) touch(ctx context.Context, repo *v1alpha1.Repo) {
	touched := repo.DeepCopy()
	touched.Status.LastAttachTime = new(metav1.NewTime(p.now()))
	if err := p.cached.Status().Patch(ctx, touched, client.MergeFrom(repo)); client.IgnoreNotFound(err) != nil {
		ctrl.LoggerFrom(ctx).Error(err, "could not note an attach", "repo", repo.Name)
	}
}
