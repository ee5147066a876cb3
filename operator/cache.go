package operator

import (
	"context"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/operator/internal/agent"
)

func cacheCommand() *cobra.Command {
	var shared common
	cmd := &cobra.Command{Use: "cache", Short: "Keep one node's cache of repositories", Args: cobra.NoArgs}
	shared.addFlags(cmd.Flags())
	node := cmd.Flags().String("node", "", "the `name` of this node")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *node == "" {
			return refusal.Failure("the cache agent does not know its node").
				Fix("pass --node, from the pod's spec.nodeName")
		}
		manager, err := shared.newManager(ctrl.Options{Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}: {Field: fields.OneTermEqualSelector("spec.nodeName", *node)},
		}}})
		if err != nil {
			return err
		}
		a := &agent.Agent{Node: *node, CacheDir: shared.cacheDir, CAFile: shared.caFile}
		ctx, stop := context.WithCancel(cmd.Context())
		defer a.Wait()
		defer stop()
		if err := a.SetUp(ctx, manager); err != nil {
			return err
		}
		return manager.Start(ctx)
	}
	return cmd
}
