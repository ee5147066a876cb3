// Package operator is the program gitshelf-operator: the controller of Repo and
// Sandbox resources, each node's cache agent, and their part in a sandbox's pod.
// The resources are in package v1alpha1.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/version"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/inpod"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
)

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	slog.SetDefault(logger)
	klog.SetSlogLogger(logger)
	ctrl.SetLogger(logr.FromSlogHandler(logger.Handler()))

	root := &cobra.Command{
		Use: "gitshelf-operator", Short: "Run gitshelf's sandboxes on Kubernetes", Version: version.String(),
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(controllerCommand(), cacheCommand(), gcCommand(),
		&cobra.Command{Use: "publish", Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return inpod.Publish(cmd.Context(), os.Stdin, os.Stdout, os.Stderr)
		}},
		&cobra.Command{Use: inpod.ServeAgentCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return inpod.ServeAgent(cmd.Context())
		}},
		&cobra.Command{Use: inpod.PullRequestCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return inpod.PullRequest(cmd.Context(), os.Stdin, os.Stdout)
		}},
		&cobra.Command{Use: inpod.RecordsCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			return inpod.PrintRecords(os.Stdout)
		}})
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "gitshelf-operator:", err)
		return 1
	}
	return 0
}

// common are the flags of both the controller and the cache agent.
type common struct {
	caFile, health, metrics string
	namespaces              []string
}

func addNamespaceFlag(flags *pflag.FlagSet, namespaces *[]string) {
	flags.StringArrayVar(namespaces, "namespace", nil, "serve only this `namespace`; repeatable (default: all)")
}

// only is a cache's list of namespaces, which is nil for all.
func only(namespaces ...string) (configs map[string]cache.Config) {
	for _, namespace := range namespaces {
		if configs == nil {
			configs = map[string]cache.Config{}
		}
		configs[namespace] = cache.Config{}
	}
	return configs
}

func (c *common) addFlags(flags *pflag.FlagSet) {
	addNamespaceFlag(flags, &c.namespaces)
	flags.StringVar(&c.caFile, "ca-file", "", "PEM `file` of a private certificate authority, for the server and the forges")
	flags.StringVar(&c.health, "health-listen", ":8081", "`host:port` of /healthz and /readyz")
	flags.StringVar(&c.metrics, "metrics-listen", ":8080", "`host:port` of /metrics; 0 turns it off")
}

func (c *common) newManager(options ctrl.Options) (ctrl.Manager, error) {
	config, scheme, err := connect()
	if err != nil {
		return nil, err
	}
	options.Scheme, options.HealthProbeBindAddress, options.Metrics = scheme, c.health, metrics.Options{BindAddress: c.metrics}
	options.Cache.DefaultTransform, options.Cache.DefaultNamespaces = cache.TransformStripManagedFields(), only(c.namespaces...)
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
	nodeapi.AddToScheme(scheme)
	return config, scheme, errors.Join(corev1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}
