// Package agent runs the cache of one node. It probes every Repo, fetches those
// that the node's pods claim, keeps them fresh while those pods live, and evicts
// the ones that nothing names or mounts.
//
// All that it must remember is in the cache's folder, so a restart takes over.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/claim"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	maxProbes = 8
	// sweepInterval catches what an eviction had to pass over.
	sweepInterval = time.Minute
	// readTTL is how long a node keeps a copy that pods read and no Repo names, such as a submodule's.
	readTTL = 24 * time.Hour
)

// sweepRequest is no Repo's name.
var sweepRequest = ctrl.Request{}

// Agent reconciles, one at a time, each Repo with this node's cache. What takes
// long runs beside that, and asks for another pass when it ends.
type Agent struct {
	Node     string
	CacheDir string
	CAFile   string

	// cached holds all Repos, and this node's pods.
	cached client.Client
	live   client.Reader
	cache  *cache.Cache
	// ctx bounds the work that outlasts a pass.
	ctx     context.Context
	queue   workqueue.TypedRateLimitingInterface[ctrl.Request]
	running sync.WaitGroup
	probes  chan struct{}
	// readers stops the socket of each pod that has one.
	readers map[types.UID]context.CancelFunc

	mu    sync.Mutex
	repos map[client.ObjectKey]*tracked
}

// SetUp adds the agent to a manager that caches only this node's pods.
func (a *Agent) SetUp(ctx context.Context, manager ctrl.Manager) (err error) {
	a.cached, a.live, a.ctx = manager.GetClient(), manager.GetAPIReader(), ctx
	a.probes, a.repos = make(chan struct{}, maxProbes), map[client.ObjectKey]*tracked{}
	a.readers = map[types.UID]context.CancelFunc{}
	if a.cache, err = cache.Open(a.CacheDir, cache.Options{CAFile: a.CAFile, Changed: a.fetched}); err != nil {
		return err
	}
	// Other nodes' entries are none of this one's business, but its own may have been dropped.
	asked := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{},
		predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return a.entryIn(e.ObjectNew.(*v1alpha1.Repo)) == nil }})
	comingAndGoing := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }}
	return ctrl.NewControllerManagedBy(manager).Named("cache").
		For(&v1alpha1.Repo{}, builder.WithPredicates(asked)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(a.concerning), builder.WithPredicates(comingAndGoing)).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			a.queue = queue
			queue.Add(sweepRequest)
			queue.Add(readersRequest)
			return nil
		})).
		WithOptions(controller.Options{ReconciliationTimeout: time.Minute}).
		Complete(a)
}

// Wait returns once the work has stopped, after SetUp's context has ended.
func (a *Agent) Wait() { a.running.Wait() }

func (a *Agent) concerning(_ context.Context, object client.Object) (requests []ctrl.Request) {
	pod := object.(*corev1.Pod)
	for _, c := range a.claimsOf(pod) {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: pod.Namespace, Name: c.Repo}})
	}
	if pod.Annotations[names.Reads] != "" {
		requests = append(requests, readersRequest)
	}
	if len(a.mountsOf(pod)) > 0 {
		a.queue.AddAfter(sweepRequest, time.Second)
	}
	return requests
}

// fetched is told of the end of each fetch, such as one that a sandbox asked for.
func (a *Agent) fetched(key string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, t := range a.repos {
		if t.key == key {
			a.queue.Add(ctrl.Request{NamespacedName: name})
		}
	}
}

// Reconcile implements reconcile.Reconciler.
func (a *Agent) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	switch request {
	case sweepRequest:
		return ctrl.Result{RequeueAfter: sweepInterval}, a.sweep(ctx)
	case readersRequest:
		return ctrl.Result{RequeueAfter: sweepInterval}, a.serveReaders(ctx)
	}
	claims, err := a.claimsOn(ctx, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	repo := &v1alpha1.Repo{}
	err = a.cached.Get(ctx, request.NamespacedName, repo)
	if len(unanswered(claims)) > 0 {
		// The pod may have come before the news of its Repo, or of a mended one.
		err = a.live.Get(ctx, request.NamespacedName, repo)
	}
	if apierrors.IsNotFound(err) {
		a.forget(request.NamespacedName)
		a.queue.Add(sweepRequest)
		return ctrl.Result{}, refuse(unanswered(claims), refusal.Join("the Repo "+request.Name+" was deleted", "apply it again, or run gitshelf up"))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	t := a.track(repo)
	wait := a.probe(t)
	a.keep(t, claims)
	err = a.attach(t, claims)
	// The status goes first, so that a sandbox is never seen ready before it is seen stale.
	answers := t.peekAnswers()
	err = errors.Join(err, a.report(ctx, repo, t), t.deliver(answers))
	return ctrl.Result{RequeueAfter: wait}, err
}

func refuse(claims []podClaim, failure string) (err error) {
	for _, c := range claims {
		err = errors.Join(err, c.box.Put(claim.Answer{Failure: failure}))
	}
	return err
}

// podClaim is a claim by a pod on this node.
type podClaim struct {
	claim.Claim
	podUID string
	box    claim.Box
}

// mountsOf returns the keys of the caches that a pod mounts.
func (a *Agent) mountsOf(pod *corev1.Pod) (keys []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath == nil {
			continue
		}
		if folder := filepath.Clean(volume.HostPath.Path); folder == cache.Dir(a.CacheDir, filepath.Base(folder)) {
			keys = append(keys, filepath.Base(folder))
		}
	}
	return keys
}

// claimsOf believes an annotation, which any pod can have, only of the caches that the pod mounts.
func (a *Agent) claimsOf(pod *corev1.Pod) (found []podClaim) {
	var claims []claim.Claim
	if json.Unmarshal([]byte(pod.Annotations[names.Claims]), &claims) != nil {
		return nil
	}
	mounted := a.mountsOf(pod)
	for _, c := range claims {
		if slices.Contains(mounted, c.Key) && c.Repo != "" && len(validation.IsConfigMapKey(c.Slot)) == 0 {
			found = append(found, podClaim{c, string(pod.UID), claim.In(cache.Dir(a.CacheDir, c.Key), string(pod.UID), c.Slot)})
		}
	}
	return found
}

// claimsOn returns the claims on a Repo, which only its own namespace can make.
func (a *Agent) claimsOn(ctx context.Context, repo client.ObjectKey) (found []podClaim, _ error) {
	var pods corev1.PodList
	err := a.cached.List(ctx, &pods, client.InNamespace(repo.Namespace), client.HasLabels{names.Sandbox})
	for _, pod := range pods.Items {
		found = append(found, slices.DeleteFunc(a.claimsOf(&pod), func(c podClaim) bool { return c.Repo != repo.Name })...)
	}
	return found, err
}

func unanswered(claims []podClaim) []podClaim {
	return slices.DeleteFunc(slices.Clone(claims), func(c podClaim) bool { return c.box.Answered() })
}

// sweep evicts each copy that no Repo names and no pod here mounts or has lately read. It goes by
// what is on the disk, so it also finds those of Repos that went while no agent ran.
func (a *Agent) sweep(ctx context.Context) error {
	var repos v1alpha1.RepoList
	var pods corev1.PodList
	if err := errors.Join(a.cached.List(ctx, &repos), a.cached.List(ctx, &pods)); err != nil {
		return err
	}
	wanted, live := map[string]bool{}, map[string]bool{}
	for _, repo := range repos.Items {
		if key, err := cache.Key(repo.Namespace, repo.Spec.URL); err == nil {
			wanted[key] = true
		}
	}
	for _, pod := range pods.Items {
		live[string(pod.UID)] = true
		for _, key := range a.mountsOf(&pod) {
			wanted[key] = true
		}
	}
	isLive := func(podUID string) bool { return live[podUID] }
	evicted, err := a.cache.Evict(ctx, cache.Policy{Live: isLive, Bound: func(held cache.Status) bool {
		return wanted[held.Key] || time.Since(held.ReadAt) < readTTL || a.mayBeMounted(ctx, held.Key)
	}})
	for _, gone := range evicted {
		ctrl.LoggerFrom(ctx).Info("evicted", "key", gone.Key, "namespace", gone.Namespace, "repository", gone.Identity)
	}
	for key := range wanted {
		err = errors.Join(err, claim.Prune(cache.Dir(a.CacheDir, key), isLive))
	}
	return err
}

// mayBeMounted asks the API server, since the kubelet mounts a folder without
// taking the cache's lock, and may hear of a pod before the agent does.
func (a *Agent) mayBeMounted(ctx context.Context, key string) bool {
	var pods corev1.PodList
	err := a.live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": a.Node})
	return err != nil || slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return slices.Contains(a.mountsOf(&pod), key) })
}
