// Package agent runs the cache of one node. It gives pods their volumes, fetches what the
// operator's Attachments ask for, keeps that fresh while it is mounted, and evicts what is not.
//
// All that it must remember is in the cache's folder, the pods' volumes and the kernel's
// table of mounts, so a restart takes over. It believes no label or annotation of a pod.
package agent

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	informers "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	runnable "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/driver"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
)

const (
	maxProbes = 8
	// podPrefix starts the name in a request about a pod. No Repo's has a slash.
	podPrefix = "pod/"
)

func podRequest(namespace, name string) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: podPrefix + name}}
}

// Agent reconciles, one at a time, each Repo and each pod with this node's cache. What takes
// long runs beside that, and asks for another pass when it ends.
type Agent struct {
	Node       string
	CacheDir   string
	KubeletDir string
	CAFile     string
	// Budget is the bytes past which caches that no pod mounts are evicted.
	Budget int64
	// Namespaces are the only ones that it serves, or nil for all.
	Namespaces []string
	// Metrics may be nil.
	Metrics *Metrics

	// cached holds all Repos, and this node's pods and Attachments.
	cached client.Client
	live   client.Reader
	cache  *cache.Cache
	mounts *driver.Mounts
	// ctx bounds the work that outlasts a pass.
	ctx     context.Context
	queue   workqueue.TypedRateLimitingInterface[ctrl.Request]
	running sync.WaitGroup
	probes  chan struct{}
	// sweeps asks for one.
	sweeps chan struct{}
	// mailboxes tells of new files in the pods'. It is nil until the first pod comes.
	mailboxes *fsnotify.Watcher

	mu    sync.Mutex
	repos map[client.ObjectKey]*tracked
	pods  map[types.NamespacedName]*served
}

// SetUp adds the agent to a manager whose cache has OwnObjects.
func (a *Agent) SetUp(ctx context.Context, manager ctrl.Manager) (err error) {
	a.cached, a.live, a.ctx = manager.GetClient(), manager.GetAPIReader(), ctx
	a.probes, a.repos, a.pods = make(chan struct{}, maxProbes), map[client.ObjectKey]*tracked{}, map[types.NamespacedName]*served{}
	if a.Metrics == nil {
		a.Metrics = NewMetrics()
	}
	if a.cache, err = cache.Open(a.CacheDir, cache.Options{CAFile: a.CAFile, Changed: a.fetched}); err != nil {
		return err
	}
	a.mounts = &driver.Mounts{CacheDir: a.CacheDir, Cache: a.cache}
	a.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](10*time.Millisecond, 10*time.Second))
	a.sweeps = make(chan struct{}, 1)
	if err := manager.Add(runnable.RunnableFunc(a.keepSweeping)); err != nil {
		return err
	}
	// Other nodes' entries are none of this one's business, but its own may have been dropped.
	asked := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{},
		predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
			old, now := e.ObjectOld.(*v1alpha1.Repo), e.ObjectNew.(*v1alpha1.Repo)
			return a.isProber(old) != a.isProber(now) || a.entryIn(old) != nil && a.entryIn(now) == nil
		}})
	comingAndGoing := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }}
	return ctrl.NewControllerManagedBy(manager).Named("cache").
		For(&v1alpha1.Repo{}, builder.WithPredicates(asked)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []ctrl.Request {
			return []ctrl.Request{podRequest(pod.GetNamespace(), pod.GetName())}
		}), builder.WithPredicates(comingAndGoing)).
		Watches(&nodeapi.Attachment{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, attachment client.Object) []ctrl.Request {
			return []ctrl.Request{podRequest(attachment.GetNamespace(), attachment.(*nodeapi.Attachment).Spec.Pod)}
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{
			ReconciliationTimeout: time.Minute,
			// The driver may ask for a pass before the controller has started.
			NewQueue: func(string, workqueue.TypedRateLimiter[ctrl.Request]) workqueue.TypedRateLimitingInterface[ctrl.Request] {
				return a.queue
			},
		}).
		Complete(a)
}

// Driver returns the CSI driver that this agent stands behind, after SetUp.
func (a *Agent) Driver() *driver.Driver {
	return &driver.Driver{NodeName: a.Node, KubeletDir: a.KubeletDir, Mounts: a.mounts, Node: volumes{a}}
}

// Wait returns once the work has stopped, after SetUp's context has ended.
func (a *Agent) Wait() { a.running.Wait() }

func (a *Agent) isProber(repo *v1alpha1.Repo) bool {
	return slices.Contains(repo.Status.Probers, a.Node)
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
	if name, isPod := strings.CutPrefix(request.Name, podPrefix); isPod {
		return a.reconcilePod(ctx, types.NamespacedName{Namespace: request.Namespace, Name: name})
	}
	repo := &v1alpha1.Repo{}
	err := a.cached.Get(ctx, request.NamespacedName, repo)
	if apierrors.IsNotFound(err) {
		a.forget(request.NamespacedName)
		a.sweepSoon()
		return ctrl.Result{}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	t := a.track(repo)
	wait := a.probe(t, a.isProber(repo))
	a.keep(t)
	return ctrl.Result{RequeueAfter: wait}, a.report(ctx, repo, t)
}

// OwnObjects narrows a manager's cache to what is a node's own.
func OwnObjects(node string) map[client.Object]informers.ByObject {
	return map[client.Object]informers.ByObject{
		&corev1.Pod{}:         {Field: fields.OneTermEqualSelector("spec.nodeName", node)},
		&nodeapi.Attachment{}: {Label: labels.SelectorFromSet(labels.Set{names.Node: names.NodeLabel(node)})},
	}
}
