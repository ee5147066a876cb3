package operator

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	runnable "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/internal/agent"
)

func cacheCommand() *cobra.Command {
	var shared common
	a, budget := &agent.Agent{Metrics: agent.NewMetrics()}, resource.QuantityValue{Quantity: resource.MustParse("20Gi")}
	cmd := &cobra.Command{Use: "cache", Short: "Keep one node's cache of repositories, and mount it in pods", Args: cobra.NoArgs}
	flags := cmd.Flags()
	shared.addFlags(flags)
	flags.StringVar(&a.Node, "node", "", "the `name` of this node")
	flags.StringVar(&a.CacheDir, "cache-dir", "/var/lib/gitshelf/cache", "the cache's `folder`, here and on the node")
	flags.StringVar(&a.KubeletDir, "kubelet-dir", "/var/lib/kubelet", "the kubelet's `folder`, here and on the node")
	flags.Var(&budget, "budget", "the `size` past which caches that no pod mounts are evicted, oldest first")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case a.Node == "":
			return refusal.Failure("the cache agent does not know its node").Fix("pass --node, from the pod's spec.nodeName")
		case !filepath.IsAbs(a.CacheDir) || !filepath.IsAbs(a.KubeletDir):
			return refusal.Failure("the cache's or the kubelet's folder is not absolute").Fix("pass them such as --cache-dir /var/lib/gitshelf/cache")
		}
		a.CacheDir, a.CAFile, a.Namespaces, a.Budget = filepath.Clean(a.CacheDir), shared.caFile, shared.namespaces, budget.Value()
		manager, err := shared.newManager(ctrl.Options{Cache: cache.Options{ByObject: agent.OwnObjects(a.Node)}})
		if err != nil {
			return err
		}
		metrics.Registry.MustRegister(a.Metrics.Collectors()...)
		ctx, stop := context.WithCancel(cmd.Context())
		defer a.Wait()
		defer stop()
		if err := a.SetUp(ctx, manager); err != nil {
			return err
		}
		if err := errors.Join(manager.Add(a.Driver()), manager.Add(runnable.RunnableFunc(a.WatchFolder))); err != nil {
			return err
		}
		return manager.Start(ctx)
	}
	return cmd
}
