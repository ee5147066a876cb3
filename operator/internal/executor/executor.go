// Package executor runs workspaces' sandboxes as Sandbox resources. The operator
// keeps their tokens and the cache agent their caches, so it holds nothing itself.
package executor

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/version"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// Executor implements the port.
type Executor struct {
	settings   port.Settings
	config     *rest.Config
	parameters runtime.ParameterCodec

	sandboxes  resource[v1alpha1.Sandbox, *v1alpha1.Sandbox]
	repos      resource[v1alpha1.Repo, *v1alpha1.Repo]
	pods       resource[corev1.Pod, *corev1.Pod]
	secrets    resource[corev1.Secret, *corev1.Secret]
	configMaps resource[corev1.ConfigMap, *corev1.ConfigMap]
}

// New sends no request.
func New(config *rest.Config, namespace string, settings port.Settings) (port.Cluster, error) {
	config = rest.CopyConfig(config)
	// The API server has its own fairness, and client-go's default would pace every wait.
	config.QPS, config.UserAgent, config.WarningHandler = -1, "gitshelf/"+version.String(), rest.NoWarnings{}
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	core, coreErr := restClient(config, scheme, corev1.SchemeGroupVersion, "/api")
	own, ownErr := restClient(config, scheme, v1alpha1.GroupVersion, "/apis")
	if err := errors.Join(coreErr, ownErr); err != nil {
		return nil, err
	}
	settings.FetchInterval, settings.CacheTTL = cmp.Or(settings.FetchInterval, cache.DefaultInterval), cmp.Or(settings.CacheTTL, cache.DefaultTTL)
	return &Executor{
		settings: settings, config: config, parameters: runtime.NewParameterCodec(scheme),
		sandboxes:  resource[v1alpha1.Sandbox, *v1alpha1.Sandbox]{own, namespace, "sandboxes"},
		repos:      resource[v1alpha1.Repo, *v1alpha1.Repo]{own, namespace, "repos"},
		pods:       resource[corev1.Pod, *corev1.Pod]{core, namespace, "pods"},
		secrets:    resource[corev1.Secret, *corev1.Secret]{core, namespace, "secrets"},
		configMaps: resource[corev1.ConfigMap, *corev1.ConfigMap]{core, namespace, "configmaps"},
	}, nil
}

// Close implements the port.
func (*Executor) Close() error { return nil }

// newScheme knows two groups, where the typed clientset would compile them all.
func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

func restClient(config *rest.Config, scheme *runtime.Scheme, version schema.GroupVersion, path string) (*rest.RESTClient, error) {
	own := rest.CopyConfig(config)
	own.GroupVersion, own.APIPath = &version, path
	own.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(own)
}

// object is a pointer to a resource's struct.
type object[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

// resource is one kind, in the executor's namespace.
type resource[T any, P object[T]] struct {
	client          *rest.RESTClient
	namespace, name string
}

func (r resource[T, P]) request(verb string) *rest.Request {
	return r.client.Verb(verb).Namespace(r.namespace).Resource(r.name)
}

func (r resource[T, P]) do(ctx context.Context, request *rest.Request) (P, error) {
	found := P(new(T))
	return found, request.Do(ctx).Into(found)
}

// get returns nil if there is none.
func (r resource[T, P]) get(ctx context.Context, name string) (P, error) {
	found, err := r.do(ctx, r.request("GET").Name(name))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	return found, nil
}

func (r resource[T, P]) list(ctx context.Context) (items []T, err error) {
	list, err := r.request("GET").Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, *item.(P))
		return nil
	})
	return items, err
}

func (r resource[T, P]) create(ctx context.Context, made P) (P, error) {
	return r.do(ctx, r.request("POST").Body(made))
}

func (r resource[T, P]) update(ctx context.Context, changed P) (P, error) {
	return r.do(ctx, r.request("PUT").Name(changed.GetName()).Body(changed))
}

// put replaces or creates, without reading.
func (r resource[T, P]) put(ctx context.Context, whole P) error {
	_, err := r.update(ctx, whole)
	if apierrors.IsNotFound(err) {
		_, err = r.create(ctx, whole)
	}
	return err
}

func (r resource[T, P]) patch(ctx context.Context, name string, merge []byte) (P, error) {
	return r.do(ctx, r.client.Patch(types.MergePatchType).Namespace(r.namespace).Resource(r.name).Name(name).Body(merge))
}

func (r resource[T, P]) delete(ctx context.Context, name string, only metav1.Preconditions) error {
	return unlessAbsent(r.request("DELETE").Name(name).Body(&metav1.DeleteOptions{Preconditions: &only}).Do(ctx).Error())
}

// unlessAbsent drops the error for an object that is not there, but not that for a kind.
func unlessAbsent(err error) error {
	if apierrors.IsNotFound(err) && !isUnknownKind(err) {
		return nil
	}
	return err
}

func isUnknownKind(err error) bool {
	return apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err)
}

// explain gives the API server's failure a code and a fix.
func explain(err error) error {
	_, isStatus := errors.AsType[*apierrors.StatusError](err)
	_, isConnection := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || !isStatus && !isConnection:
		return err
	case isUnknownKind(err):
		return refusal.New(gitshelf.ErrUnavailable, "the cluster does not know gitshelf's resources").Fix("install its chart; see docs/deploy.md")
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return refusal.New(gitshelf.ErrForbidden, "%v", err).
			Fix("have one of the chart's roles for people bound to you in this namespace, or choose another with GITSHELF_NAMESPACE")
	case apierrors.IsNotFound(err):
		return refusal.New(gitshelf.ErrNotFound, "%v", err).Fix("create it, or choose another namespace with GITSHELF_NAMESPACE")
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return refusal.Invalid("%v", err).Fix("change that in the workspace's definition or the request")
	}
	return refusal.New(gitshelf.ErrUnavailable, "ask the cluster: %v", err).Fix("try again once kubectl works")
}
