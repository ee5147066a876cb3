package operator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/executor"
)

func gcCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "gc", Short: "Delete the unbound Repos that nothing has used lately", Args: cobra.NoArgs}
	ttl := cmd.Flags().Duration("ttl", cache.DefaultTTL, "how long an attach keeps a Repo")
	dryRun := cmd.Flags().Bool("dry-run", false, "only print them")
	var namespaces []string
	addNamespaceFlag(cmd.Flags(), &namespaces)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, scheme, err := connect()
		if err != nil {
			return err
		}
		cluster, err := client.New(config, client.Options{Scheme: scheme, DryRun: dryRun})
		if err != nil {
			return err
		}
		if namespaces == nil {
			return collect(cmd.Context(), cluster, *ttl, cmd.OutOrStdout())
		}
		for _, namespace := range namespaces {
			err = errors.Join(err, collect(cmd.Context(), client.NewNamespacedClient(cluster, namespace), *ttl, cmd.OutOrStdout()))
		}
		return err
	}
	return cmd
}

func collect(ctx context.Context, cluster client.Client, ttl time.Duration, stdout io.Writer) (err error) {
	var repos v1alpha1.RepoList
	var sandboxes v1alpha1.SandboxList
	if err := errors.Join(cluster.List(ctx, &repos), cluster.List(ctx, &sandboxes)); err != nil {
		return err
	}
	for _, repo := range executor.UnusedRepos(repos.Items, sandboxes.Items, ttl, time.Now()) {
		// One that was attached or bound since it was listed stays.
		switch failure := cluster.Delete(ctx, &repo, client.Preconditions{ResourceVersion: &repo.ResourceVersion}); {
		case failure == nil:
			fmt.Fprintf(stdout, "%s/%s %s\n", repo.Namespace, repo.Name, repo.Spec.URL)
		case !apierrors.IsConflict(failure) && !apierrors.IsNotFound(failure):
			err = errors.Join(err, failure)
		}
	}
	return err
}
