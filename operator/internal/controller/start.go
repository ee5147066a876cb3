package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

// missingError is something that a start waits for, as it may be applied next.
type missingError struct{ reason, message string }

func (e missingError) Error() string { return e.message }

// begin saves the pod's name before there is a pod, so that none is ever unknown.
func (p *pass) begin(ctx context.Context) error {
	p.Status.Starts++
	p.Status.Phase, p.Status.Pod, p.Status.PodUID, p.Status.Node = v1alpha1.SandboxStarting, pods.Name(p.Sandbox), "", ""
	p.Status.Restarts, p.Status.FailureCode, p.Status.TokenRequest = 0, "", p.Annotations[names.NewToken]
	p.Status.Unrestored = ""
	p.waitFor("Starting", "its pod is being made")
	return p.save(ctx)
}

func (p *pass) launch(ctx context.Context) error {
	err := p.makePod(ctx)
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

func (p *pass) makePod(ctx context.Context) error {
	slots, err := p.bindSlots(ctx)
	if err != nil {
		return err
	}
	p.Status.Slots = nil
	for _, slot := range slots {
		p.Status.Slots = append(p.Status.Slots, v1alpha1.SlotStatus{
			Name: slot.Name, Repo: slot.Repo.Name, URL: slot.URL, Path: path.Join(sandbox.WorkDir, slot.Name, p.Spec.Branch),
		})
	}
	if p.tokenIsDue() {
		if err := p.grant(ctx); err != nil {
			return err
		}
	}
	pod := p.Build(p.Sandbox, slots)
	if err := p.cached.Create(ctx, pod); err != nil {
		return err
	}
	p.Status.PodUID = pod.UID
	p.waitFor("Scheduling", "its pod waits for a node")
	for _, slot := range slots {
		p.touch(ctx, slot.Repo)
	}
	return nil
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
		if ref := repo.Spec.SecretRef; ref != nil {
			forge = append(forge, ref.Name)
		}
		forge = append(forge, pods.StoreSecrets(repo.Spec.LFSStores)...)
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
