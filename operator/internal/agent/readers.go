package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/claim"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// readersRequest is no Repo's name.
var readersRequest = ctrl.Request{NamespacedName: types.NamespacedName{Name: "/readers"}}

// readsOf believes an annotation, which any pod can have, only of a pod that mounts its own folder.
func (a *Agent) readsOf(pod *corev1.Pod) (reads claim.Reads, dir string, ok bool) {
	dir = claim.ReaderDir(a.CacheDir, pod.Namespace, pod.Name)
	mounts := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil && v.HostPath.Path == dir })
	return reads, dir, mounts && json.Unmarshal([]byte(pod.Annotations[names.Reads]), &reads) == nil
}

// serveReaders gives each of the node's pods its socket, and takes away those of the pods that have gone.
func (a *Agent) serveReaders(ctx context.Context) error {
	var pods corev1.PodList
	err := a.cached.List(ctx, &pods)
	if err != nil {
		return err
	}
	live, wanted := map[types.UID]bool{}, map[string]bool{}
	for _, pod := range pods.Items {
		reads, dir, ok := a.readsOf(&pod)
		live[pod.UID], wanted[dir] = true, true
		if ok && a.readers[pod.UID] == nil {
			err = errors.Join(err, a.serveReader(&pod, reads, dir))
		}
	}
	for uid, stop := range a.readers {
		if !live[uid] {
			stop()
			delete(a.readers, uid)
		}
	}
	folders, _ := os.ReadDir(claim.ReadersDir(a.CacheDir))
	for _, folder := range folders {
		dir := filepath.Join(claim.ReadersDir(a.CacheDir), folder.Name())
		namespace, name, _ := strings.Cut(folder.Name(), ".")
		// The kubelet makes the folder, and may hear of a pod before the agent does.
		if !wanted[dir] && apierrors.IsNotFound(a.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &corev1.Pod{})) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}

func (a *Agent) serveReader(pod *corev1.Pod, reads claim.Reads, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(a.ctx)
	serve, err := a.cache.ListenForReads(filepath.Join(dir, claim.ReaderSocket), cache.Reader{
		Namespace: pod.Namespace, Slots: reads.Slots, Branch: reads.Branch, Reads: reads.Reads, SkipLFS: reads.SkipLFS,
		Entries: a.entries(ctx, pod.Namespace, reads.Fence),
	})
	if err != nil {
		stop()
		return err
	}
	a.readers[pod.UID] = stop
	a.running.Go(func() { serve(ctx) })
	return nil
}

func (a *Agent) entries(ctx context.Context, namespace string, fence []v1alpha1.FenceEntry) (entries []cache.Entry) {
	var stores lfsstore.Fence
	for _, entry := range fence {
		credential := func(u repourl.URL) (cache.Credential, error) {
			if entry.SecretRef == nil {
				return cache.Credential{}, nil
			}
			secret, err := a.readSecret(ctx, client.ObjectKey{Namespace: namespace, Name: entry.SecretRef.Name})
			if err != nil {
				return cache.Credential{}, err
			}
			return secret.ForRead(u)
		}
		stores = append(stores, lfsstore.Entry{Match: entry.Match, Credential: credential})
		entries = append(entries, cache.Entry{Match: entry.Match, Open: func(u repourl.URL) cache.Repo {
			repo := cache.Repo{URL: u.String(), Fence: stores, Credential: func(context.Context) (cache.Credential, error) { return credential(u) }}
			if entry.SecretRef != nil {
				repo.Entry = entry.SecretRef.Name
			}
			return repo
		}})
	}
	return entries
}
