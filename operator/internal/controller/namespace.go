package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

const (
	// credentialsRole names the Role and the RoleBinding. The chart lets the operator write no others.
	credentialsRole = "gitshelf-cache-credentials"
	// namespaceInterval is how soon a Role that someone changed is put right, and a new service token is seen.
	namespaceInterval = 10 * time.Minute
)

// Namespaces lets the cache agents read those Secrets of a namespace that its Repos and its
// Sandboxes' fences name, and no other. It also watches the expiry of its service token.
type Namespaces struct {
	// Agents is the cache agents' ServiceAccount.
	Agents  client.ObjectKey
	Server  *Server
	Metrics *Metrics

	cached client.Client
	live   client.Reader
	// last spares the API server a write for each new Sandbox. There is one worker.
	last map[string]granted
}

type granted struct {
	secrets []string
	at      time.Time
}

// SetUp adds the controller to a manager.
func (r *Namespaces) SetUp(manager ctrl.Manager) error {
	r.cached, r.live, r.last = manager.GetClient(), manager.GetAPIReader(), map[string]granted{}
	itsNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: object.GetNamespace()}}}
	})
	changed := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(manager).Named("namespace").
		Watches(&v1alpha1.Repo{}, itsNamespace, changed).Watches(&v1alpha1.Sandbox{}, itsNamespace, changed).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Namespaces) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	namespace := request.Name
	secrets, inUse, err := r.named(ctx, namespace)
	if err != nil {
		return ctrl.Result{}, err
	}
	last, known := r.last[namespace]
	if known && slices.Equal(last.secrets, secrets) && inUse && time.Since(last.at) < namespaceInterval {
		return ctrl.Result{RequeueAfter: namespaceInterval - time.Since(last.at)}, nil
	}
	if err := r.grant(ctx, namespace, secrets); err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// A namespace that is idle between sandboxes still needs its token for the next.
	hasToken := r.watchServiceToken(ctx, namespace)
	if delete(r.last, namespace); inUse {
		r.last[namespace] = granted{secrets, time.Now()}
	} else if !hasToken {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{RequeueAfter: namespaceInterval}, nil
}

// named returns the Secrets in order, and whether the namespace has any Repo or Sandbox.
func (r *Namespaces) named(ctx context.Context, namespace string) (secrets []string, inUse bool, err error) {
	var repos v1alpha1.RepoList
	var sandboxes v1alpha1.SandboxList
	err = errors.Join(r.cached.List(ctx, &repos, client.InNamespace(namespace), client.UnsafeDisableDeepCopy),
		r.cached.List(ctx, &sandboxes, client.InNamespace(namespace), client.UnsafeDisableDeepCopy))
	for _, repo := range repos.Items {
		secrets = append(secrets, pods.RepoSecrets(&repo)...)
	}
	for _, s := range sandboxes.Items {
		secrets = append(secrets, pods.FenceSecrets(&s)...)
	}
	slices.Sort(secrets)
	secrets = slices.DeleteFunc(slices.Compact(secrets), func(name string) bool { return name == names.ServiceTokenSecret })
	return secrets, len(repos.Items)+len(sandboxes.Items) > 0, err
}

func (r *Namespaces) grant(ctx context.Context, namespace string, secrets []string) error {
	// A rule with no names would be one for every Secret.
	if len(secrets) == 0 {
		named := metav1.ObjectMeta{Namespace: namespace, Name: credentialsRole}
		return errors.Join(client.IgnoreNotFound(r.cached.Delete(ctx, &rbacv1.RoleBinding{ObjectMeta: named})),
			client.IgnoreNotFound(r.cached.Delete(ctx, &rbacv1.Role{ObjectMeta: named})))
	}
	role := rbac.Role(credentialsRole, namespace).
		WithRules(rbac.PolicyRule().WithAPIGroups("").WithResources("secrets").WithResourceNames(secrets...).WithVerbs("get"))
	binding := rbac.RoleBinding(credentialsRole, namespace).
		WithRoleRef(rbac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(credentialsRole)).
		WithSubjects(rbac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(r.Agents.Namespace).WithName(r.Agents.Name))
	// An apply names its object, where a create does not, so the operator's own right can be to this one name.
	options := []client.ApplyOption{client.FieldOwner("gitshelf-operator"), client.ForceOwnership}
	if err := r.cached.Apply(ctx, role, options...); err != nil {
		return err
	}
	return r.cached.Apply(ctx, binding, options...)
}

// watchServiceToken reports whether the namespace may have one. While the server is away, the last word stands.
func (r *Namespaces) watchServiceToken(ctx context.Context, namespace string) bool {
	token, err := serviceToken(ctx, r.live, namespace)
	if err == nil && token == "" {
		r.Metrics.serviceTokens.DeleteLabelValues(namespace)
		return false
	}
	var identity gitshelf.Identity
	if server, failure := r.Server.client(token); err == nil && failure == nil {
		identity, err = server.Whoami(ctx)
	}
	switch {
	case errors.Is(err, gitshelf.ErrUnauthenticated):
		r.Metrics.serviceTokens.WithLabelValues(namespace).Set(0)
	case err == nil && !identity.ExpiresAt.IsZero():
		r.Metrics.serviceTokens.WithLabelValues(namespace).Set(float64(identity.ExpiresAt.Unix()))
	}
	return true
}
