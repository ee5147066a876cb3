// Package executor runs workspaces' sandboxes as Sandbox resources. The operator
// keeps their tokens and the cache agent their caches, so it holds nothing itself.
package executor

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/gitshelf/gitshelf/cache"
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
