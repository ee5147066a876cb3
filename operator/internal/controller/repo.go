package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	// smallCluster is the most nodes of which each probes every Repo. Each write of an
	// entry goes to all nodes, so the traffic would grow with the square of their number.
	smallCluster = 20
	fewProbers   = 3
)

// Repos chooses each Repo's probers, sums its nodes' entries up, and drops those that say nothing.
type Repos struct {
	// Agents selects the cache agents' pods.
	Agents          labels.Selector
	AgentsNamespace string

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
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.all), builder.WithPredicates(predicate.NewPredicateFuncs(r.IsAgent), readinessChanged)).
		Complete(r)
}

// IsAgent reports whether a pod is a cache agent's.
func (r *Repos) IsAgent(pod client.Object) bool {
	return pod.GetNamespace() == r.AgentsNamespace && r.Agents.Matches(labels.Set(pod.GetLabels()))
}

var readinessChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return isReady(e.ObjectOld.(*corev1.Pod)) != isReady(e.ObjectNew.(*corev1.Pod))
}}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp.IsZero() && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// probers also reports whether they are only a few of many.
func (r *Repos) probers(ctx context.Context, repo *v1alpha1.Repo) (nodes []string, few bool, _ error) {
	var agents corev1.PodList
	err := r.cached.List(ctx, &agents, client.InNamespace(r.AgentsNamespace), client.MatchingLabelsSelector{Selector: r.Agents}, client.UnsafeDisableDeepCopy)
	for _, agent := range agents.Items {
		if isReady(&agent) {
			nodes = append(nodes, agent.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	if few = len(agents.Items) > smallCluster; few {
		// Each Repo ranks the nodes its own way, which spreads the probes, and moves few when a node comes or goes.
		rank := map[string]string{}
		for _, node := range nodes {
			rank[node] = names.NodeLabel(string(repo.UID) + node)
		}
		slices.SortFunc(nodes, func(a, b string) int { return strings.Compare(rank[a], rank[b]) })
		nodes = nodes[:min(len(nodes), fewProbers)]
	}
	return nodes, few, err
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
	probers, few, err := r.probers(ctx, repo)
	if err != nil {
		return ctrl.Result{}, err
	}
	repo.Status.Probers = probers
	repo.Status.Nodes = slices.DeleteFunc(repo.Status.Nodes, func(entry v1alpha1.RepoNode) bool {
		if few && !entry.Present && entry.LastError == "" && !slices.Contains(probers, entry.Name) {
			return true
		}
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

// summarize also sets the counts.
func summarize(repo *v1alpha1.Repo) (reason, message string) {
	var counts v1alpha1.RepoCounts
	for _, node := range repo.Status.Nodes {
		if node.Present {
			counts.Holding++
		}
		switch {
		// A node that only holds it does not restate its entry for a new generation.
		case node.Generation != repo.Generation:
		case node.LastError != "":
			counts.Failing++
			message = cmp.Or(message, fmt.Sprintf("node %s: %s", node.Name, node.LastError))
		case node.Probed:
			counts.Reached++
		}
	}
	switch repo.Status.Counts = counts; {
	case counts.Failing > 0:
		return reasonFailed, message
	case counts.Reached == 0:
		return reasonProbing, "no node's cache agent has reached it yet"
	}
	return reasonReached, fmt.Sprintf("nodes: %d reached it, %d hold it", counts.Reached, counts.Holding)
}
