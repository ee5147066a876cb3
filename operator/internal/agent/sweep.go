package agent

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/claim"
)

// sweep evicts each copy that no Repo names and no pod here mounts. It goes by
// what is on the disk, so it also finds those of Repos that went while no agent ran.
func (a *Agent) sweep(ctx context.Context) error {
	var repos v1alpha1.RepoList
	var pods corev1.PodList
	if err := errors.Join(a.cached.List(ctx, &repos), a.cached.List(ctx, &pods)); err != nil {
		return err
	}
	wanted, live := map[string]bool{}, map[string]bool{}
	for _, repo := range repos.Items {
		if key, err := cache.Key(repo.Namespace, repo.Spec.URL); err == nil {
			wanted[key] = true
		}
	}
	for _, pod := range pods.Items {
		live[string(pod.UID)] = true
		for _, key := range a.mountsOf(&pod) {
			wanted[key] = true
		}
	}
	isLive := func(podUID string) bool { return live[podUID] }
	evicted, err := a.cache.Evict(ctx, cache.Policy{Live: isLive, Bound: func(held cache.Status) bool {
		return wanted[held.Key] || a.mayBeMounted(ctx, held.Key)
	}})
	for _, gone := range evicted {
		ctrl.LoggerFrom(ctx).Info("evicted", "key", gone.Key, "namespace", gone.Namespace, "repository", gone.Identity)
	}
	for key := range wanted {
		err = errors.Join(err, claim.Prune(cache.Dir(a.CacheDir, key), isLive))
	}
	return err
}

// mayBeMounted asks the API server, since the kubelet mounts a folder without
// taking the cache's lock, and may hear of a pod before the agent does.
func (a *Agent) mayBeMounted(ctx context.Context, key string) bool {
	var pods corev1.PodList
	err := a.live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": a.Node})
	return err != nil || slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return slices.Contains(a.mountsOf(&pod), key) })
}
