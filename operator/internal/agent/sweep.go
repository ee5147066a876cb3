package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	// sweepInterval catches what an eviction had to pass over.
	sweepInterval = time.Minute
	// sweepPause is the least time between two, as each measures the whole cache.
	sweepPause = 3 * time.Second
	// readTTL is how long a node keeps a copy that pods read and no Repo names, such as a submodule's.
	readTTL = 24 * time.Hour
)

func (a *Agent) sweepSoon() { signal(a.sweeps) }

// keepSweeping runs apart from the passes, so that it holds up no pod's start.
func (a *Agent) keepSweeping(ctx context.Context) error {
	for timing.Sleep(ctx, sweepPause) == nil {
		if err := a.sweep(ctx); err != nil && ctx.Err() == nil {
			ctrl.Log.Error(err, "could not sweep the cache")
		}
		select {
		case <-a.sweeps:
		case <-time.After(sweepInterval):
		case <-ctx.Done():
		}
	}
	return nil
}

// sweep evicts each copy that no Repo names and no pod here mounts or has lately read, and then, while the
// cache is over its budget, others that no pod mounts. It goes by what is on the disk, so it also finds
// those of Repos that went while no agent ran.
func (a *Agent) sweep(ctx context.Context) error {
	var repos v1alpha1.RepoList
	var pods corev1.PodList
	if err := errors.Join(a.cached.List(ctx, &repos), a.cached.List(ctx, &pods), a.mounts.Unpin()); err != nil {
		return err
	}
	named, live, byPath := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, repo := range repos.Items {
		if key, err := cache.Key(repo.Namespace, repo.Spec.URL); err == nil {
			named[key] = true
		}
	}
	for _, pod := range pods.Items {
		live[string(pod.UID)] = !names.HasEnded(&pod)
		for _, key := range a.hostPathKeys(&pod) {
			byPath[key] = true
		}
	}
	// Asked under each cache's lock, which the driver takes to mount it.
	isMounted := func(held cache.Status) bool {
		return byPath[held.Key] || a.mounts.IsPinned(held.Key)
	}
	isLive := func(podUID string) bool { return live[podUID] }
	unwanted, evictErr := a.cache.Evict(ctx, cache.Policy{Live: isLive, Bound: func(held cache.Status) bool {
		return named[held.Key] || time.Since(held.ReadAt) < readTTL || isMounted(held)
	}})
	oldest, left, trimErr := a.cache.Trim(ctx, a.Budget, cache.Policy{Live: isLive, Bound: isMounted})
	a.Metrics.swept(left, a.Budget, len(oldest))
	for _, gone := range slices.Concat(unwanted, oldest) {
		ctrl.Log.Info("evicted", "key", gone.Key, "namespace", gone.Namespace, "repository", gone.Identity)
		a.fetched(gone.Key)
	}
	return errors.Join(evictErr, trimErr)
}

// WatchFolder fails once the cache's folder has itself been deleted. Nothing can be made in it then, and
// only a new container gets the one that the runtime makes in its place. It is a manager.RunnableFunc.
func (a *Agent) WatchFolder(ctx context.Context) error {
	for timing.Sleep(ctx, podInterval) == nil {
		if _, err := os.ReadDir(a.CacheDir); err != nil {
			return fmt.Errorf("the cache's folder has gone, so the agent starts again: %w", err)
		}
	}
	return nil
}
