// Package controller is the operator: it runs each Sandbox as a pod, and sums up
// what the nodes say of each Repo.
//
// Of Secrets it reads only a namespace's service token. It never execs: what a pod has to
// say comes through its node, in an Attachment.
package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

const (
	// finalizer holds a Sandbox until its work is saved and its token revoked.
	finalizer = "gitshelf.dev/park-and-revoke"
	repoIndex = "repos"
	// podIndex finds a Sandbox by the pod or the owner that it binds, and a pod by its owner.
	podIndex = "pod"
	workers  = 8
	// retryInterval is the wait for what no watch announces, such as the server's return.
	retryInterval = 5 * time.Second
	passTimeout   = time.Minute
)

// Sandboxes reconciles Sandboxes.
type Sandboxes struct {
	pods.Settings
	Server  *Server
	Metrics *Metrics

	cached client.Client
	live   client.Reader
	events events.EventRecorder
	now    func() time.Time
	// lastServiceTokens maps a namespace to the token that it last had.
	lastServiceTokens sync.Map
	// began maps the uid of a starting sandbox to when it began.
	began sync.Map
}

// SetUp adds the controller to a manager.
func (r *Sandboxes) SetUp(ctx context.Context, manager ctrl.Manager) error {
	r.cached, r.live, r.events = manager.GetClient(), manager.GetAPIReader(), manager.GetEventRecorder("gitshelf-operator")
	r.now = time.Now
	err := manager.GetFieldIndexer().IndexField(ctx, &v1alpha1.Sandbox{}, repoIndex, func(object client.Object) (repos []string) {
		for _, slot := range object.(*v1alpha1.Sandbox).Spec.Slots {
			repos = append(repos, slot.Repo)
		}
		return repos
	})
	if err = errors.Join(err, indexBindings(ctx, manager.GetFieldIndexer())); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(manager).
		// Deletion changes the generation too.
		For(&v1alpha1.Sandbox{}, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Owns(&corev1.Pod{}).
		Owns(&nodeapi.Attachment{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.binding)).
		Watches(&v1alpha1.Repo{}, handler.EnqueueRequestsFromMapFunc(r.attaching)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, ReconciliationTimeout: passTimeout}).
		Complete(r)
}

// attaching returns the sandboxes that name a Repo.
func (r *Sandboxes) attaching(ctx context.Context, repo client.Object) []ctrl.Request {
	return r.indexed(ctx, repo.GetNamespace(), repoIndex, repo.GetName())
}

func (r *Sandboxes) indexed(ctx context.Context, namespace, index, key string) (requests []ctrl.Request) {
	var list v1alpha1.SandboxList
	if err := r.cached.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{index: key}); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "could not look sandboxes up", "index", index)
	}
	for _, s := range list.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&s)})
	}
	return requests
}

// pass is one reconciliation of one sandbox.
type pass struct {
	*Sandboxes
	*v1alpha1.Sandbox
	// saved is the sandbox as the API server has it.
	saved *v1alpha1.Sandbox
	// notes become Events once the status that they describe is saved.
	notes []note
	// leavingWith is the namespace's last service token, once this pass has needed it.
	leavingWith string
	// unsaved is what the pod that this pass saw to its end may have lost.
	unsaved string
	// again is when to look again, or zero.
	again time.Duration
}

// Reconcile implements reconcile.Reconciler.
func (r *Sandboxes) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// Not from the cache: a status from before the last pass would start a lost pod again.
	s := &v1alpha1.Sandbox{}
	if err := r.live.Get(ctx, request.NamespacedName, s); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	deleting := !s.DeletionTimestamp.IsZero()
	if deleting && !controllerutil.ContainsFinalizer(s, finalizer) {
		return ctrl.Result{}, nil
	}
	if err := r.editFinalizers(ctx, s, controllerutil.AddFinalizer); err != nil {
		return ctrl.Result{}, err
	}
	p := &pass{Sandboxes: r, Sandbox: s, saved: s.DeepCopy()}
	stopped, err := p.advance(ctx)
	p.report(ctx)
	if err == nil {
		p.Status.ObservedGeneration = p.Generation
	}
	if err = errors.Join(err, p.save(ctx)); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if deleting && stopped && (len(p.Status.Unreported) == 0 || p.now().Sub(s.DeletionTimestamp.Time) > reportPatience) {
		return ctrl.Result{}, r.editFinalizers(ctx, p.saved, controllerutil.RemoveFinalizer)
	}
	return ctrl.Result{RequeueAfter: p.again}, nil
}

func (r *Sandboxes) editFinalizers(ctx context.Context, s *v1alpha1.Sandbox, edit func(client.Object, string) bool) error {
	before := s.DeepCopy()
	if !edit(s, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(r.cached.Patch(ctx, s, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

// advance reports whether the sandbox has stopped, with no pod and no token.
func (p *pass) advance(ctx context.Context) (stopped bool, err error) {
	pod, err := p.findPod(ctx)
	if err != nil {
		return false, err
	}
	switch phase := p.Status.Phase; {
	case !p.DeletionTimestamp.IsZero() || p.Spec.Suspend:
		return p.leave(ctx, pod)
	case p.outlivedItsTTL():
		return false, client.IgnoreNotFound(p.cached.Delete(ctx, p.saved.DeepCopy(), client.Preconditions{UID: &p.UID}))
	case hasStopped(phase):
		if stopped, err := p.stop(ctx, pod); !stopped || err != nil {
			return false, err
		}
		return p.followOwner(ctx)
	case p.leaving():
		// It was resumed before its suspension was through.
		if stopped, err := p.leave(ctx, pod); !stopped {
			return false, err
		}
		fallthrough
	case phase == "" || phase == v1alpha1.SandboxSuspended:
		if err := p.begin(ctx); err != nil {
			return false, err
		}
		return false, p.launch(ctx)
	case pod == nil && p.Status.PodUID == "":
		return false, p.launch(ctx)
	}
	return false, p.observe(ctx, pod)
}

// hasStopped reports whether a phase is the end of a start that nobody asked to end.
func hasStopped(phase v1alpha1.SandboxPhase) bool {
	return phase == v1alpha1.SandboxFailed || phase == v1alpha1.SandboxLost || phase == v1alpha1.SandboxFinished
}

// outlivedItsTTL also asks for a pass at the time when it will have.
func (p *pass) outlivedItsTTL() bool {
	switch {
	case p.Spec.TTLAfterFinished == nil || p.Status.FinishedAt == nil:
		return false
	// It is being resumed, which begins a new start.
	case p.Status.Phase == v1alpha1.SandboxSuspended || p.leaving():
		return false
	// Its pod has the only copy of its work.
	case p.Status.Phase == v1alpha1.SandboxReady && meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.ConditionSaveFailing):
		return false
	}
	left := p.until(p.Status.FinishedAt.Add(p.Spec.TTLAfterFinished.Duration))
	p.lookAgainIn(left)
	return left <= 0
}

// findPod returns nil if the present start has none.
func (p *pass) findPod(ctx context.Context) (*corev1.Pod, error) {
	if p.Status.Pod == "" {
		return nil, nil
	}
	pod, key := &corev1.Pod{}, client.ObjectKey{Namespace: p.Namespace, Name: p.Status.Pod}
	err := p.cached.Get(ctx, key, pod)
	if err != nil {
		// The cache may not have it yet.
		err = p.live.Get(ctx, key, pod)
	}
	if err != nil || p.Spec.Pod == nil && !metav1.IsControlledBy(pod, p.Sandbox) || p.Status.PodUID != "" && p.Status.PodUID != pod.UID {
		return nil, client.IgnoreNotFound(err)
	}
	p.Status.PodUID = pod.UID
	return pod, nil
}

// save writes the status, if it changed. The operator alone writes it.
func (p *pass) save(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.Status, p.saved.Status) {
		return nil
	}
	// On a copy, since the answer has the newest spec, which this pass has not acted on.
	next := p.saved.DeepCopy()
	next.Status = *p.Status.DeepCopy()
	if err := p.cached.Status().Patch(ctx, next, client.MergeFrom(p.saved)); err != nil {
		return err
	}
	p.saved = next
	p.emitNotes()
	return nil
}

func (p *pass) lookAgainIn(wait time.Duration) {
	wait = max(wait, time.Millisecond) // Zero would mean never.
	if p.again == 0 || wait < p.again {
		p.again = wait
	}
}

func (p *pass) until(at time.Time) time.Duration { return at.Sub(p.now()) }
