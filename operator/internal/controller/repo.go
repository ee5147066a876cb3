package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// Repos keeps each Repo's Ready condition, and drops the nodes that have left.
type Repos struct {
	cached client.Client
	events events.EventRecorder
}

// SetUp adds the controller to a manager.
func (r *Repos) SetUp(manager ctrl.Manager) error {
	r.cached, r.events = manager.GetClient(), manager.GetEventRecorder("gitshelf-operator")
	onlyDeletions := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(event.UpdateEvent) bool { return false },
	}
	return ctrl.NewControllerManagedBy(manager).For(&v1alpha1.Repo{}).
		WatchesMetadata(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.all), builder.WithPredicates(onlyDeletions)).
		Complete(r)
}

func (r *Repos) all(ctx context.Context, _ client.Object) (requests []ctrl.Request) {
	var list v1alpha1.RepoList
	if err := r.cached.List(ctx, &list); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "could not list the Repos")
	}
	for _, repo := range list.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&repo)})
	}
	return requests
}

// Reconcile implements reconcile.Reconciler.
func (r *Repos) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	repo := &v1alpha1.Repo{}
	if err := r.cached.Get(ctx, request.NamespacedName, repo); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := repo.Status.DeepCopy()
	repo.Status.Nodes = slices.DeleteFunc(repo.Status.Nodes, func(entry v1alpha1.RepoNode) bool {
		node := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
		return apierrors.IsNotFound(r.cached.Get(ctx, client.ObjectKey{Name: entry.Name}, node))
	})
	reason, message := summarize(repo)
	changed := setCondition(&repo.Status.Conditions, repo.Generation, v1alpha1.ConditionReady, reason == reasonReached, reason, message)
	repo.Status.ObservedGeneration = repo.Generation
	if equality.Semantic.DeepEqual(before, &repo.Status) {
		return ctrl.Result{}, nil
	}
	// The resource version keeps this from undoing a node's write, which brings another pass.
	if err := r.cached.Status().Update(ctx, repo); err != nil {
		if apierrors.IsConflict(err) {
			err = nil
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if changed && reason != reasonProbing {
		kind := corev1.EventTypeNormal
		if reason == reasonFailed {
			kind = corev1.EventTypeWarning
		}
		r.events.Eventf(repo, nil, kind, reason, "Reconcile", "%s", clip.Bytes(message, maxNoteBytes))
	}
	return ctrl.Result{}, nil
}

const (
	reasonProbing = "Probing"
	reasonReached = "Reached"
	reasonFailed  = "GitFailed"
)

func summarize(repo *v1alpha1.Repo) (reason, message string) {
	reached, present := 0, 0
	for _, node := range repo.Status.Nodes {
		switch {
		case node.Generation != repo.Generation:
			continue
		case node.LastError != "":
			return reasonFailed, fmt.Sprintf("node %s: %s", node.Name, node.LastError)
		case node.Probed:
			reached++
		}
		if node.Present {
			present++
		}
	}
	if reached == 0 {
		return reasonProbing, "no node's cache agent has reached it yet"
	}
	return reasonReached, fmt.Sprintf("nodes: %d reached it, %d hold it", reached, present)
}
