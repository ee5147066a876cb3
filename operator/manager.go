package operator

import (
	"errors"
	"path/filepath"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// common are the flags of both the controller and the cache agent.
type common struct{ cacheDir, caFile, health, metrics string }

func (c *common) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.cacheDir, "cache-dir", "/var/lib/gitshelf/cache", "the cache's `folder` on each node")
	flags.StringVar(&c.caFile, "ca-file", "", "PEM `file` of a private certificate authority, for the server and the forges")
	flags.StringVar(&c.health, "health-listen", ":8081", "`host:port` of /healthz and /readyz")
	flags.StringVar(&c.metrics, "metrics-listen", ":8080", "`host:port` of /metrics; 0 turns it off")
}

func (c *common) newManager(options ctrl.Options) (ctrl.Manager, error) {
	if !filepath.IsAbs(c.cacheDir) {
		return nil, refusal.Failure("the cache's folder %q is not absolute", c.cacheDir).
			Fix("pass --cache-dir such as /var/lib/gitshelf/cache")
	}
	config, scheme, err := connect()
	if err != nil {
		return nil, err
	}
	options.Scheme, options.HealthProbeBindAddress, options.Metrics = scheme, c.health, metrics.Options{BindAddress: c.metrics}
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	manager, err := ctrl.NewManager(config, options)
	if err != nil {
		return nil, err
	}
	return manager, errors.Join(manager.AddHealthzCheck("ping", healthz.Ping), manager.AddReadyzCheck("ping", healthz.Ping))
}

func connect() (*rest.Config, *runtime.Scheme, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, nil, refusal.Failure("find the cluster: %w", err).Fix("run this in a pod, or set KUBECONFIG")
	}
	scheme := runtime.NewScheme()
	return config, scheme, errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}
