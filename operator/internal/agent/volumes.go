package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/driver"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// volumes is the agent as a driver.Node.
type volumes struct{ *Agent }

func (v volumes) Admit(pod driver.Pod) error {
	if v.Namespaces != nil && !slices.Contains(v.Namespaces, pod.Namespace) {
		return fmt.Errorf("gitshelf does not serve the namespace %s; add it to the chart's namespaces", pod.Namespace)
	}
	return nil
}

func (v volumes) CacheKey(ctx context.Context, pod driver.Pod, name string) (string, error) {
	repo, err := v.liveRepo(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name})
	if err == nil {
		_, err = keys.RemoteURL(repo.Spec.URL)
	}
	if err != nil {
		return "", err
	}
	return cache.Key(pod.Namespace, repo.Spec.URL)
}

// liveRepo asks the API server, since a pod may come before the news of its Repo, or of a mended one.
func (a *Agent) liveRepo(ctx context.Context, name client.ObjectKey) (*v1alpha1.Repo, error) {
	repo := &v1alpha1.Repo{}
	err := a.live.Get(ctx, name, repo)
	if apierrors.IsNotFound(err) {
		err = missingRepo(name)
	}
	return repo, err
}

// Furnish leaves the spec for when the pod is bound.
func (v volumes) Furnish(ctx context.Context, asking driver.Pod, dir string) error {
	pod := &corev1.Pod{}
	err := v.cached.Get(ctx, asking.NamespacedName, pod)
	if err != nil || pod.UID != asking.UID {
		err = v.live.Get(ctx, asking.NamespacedName, pod)
	}
	if err = errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	helper, err := os.ReadFile(names.Helper)
	if err == nil {
		err = placeOnce(filepath.Join(dir, filepath.Base(names.Helper)), helper, 0o755)
	}
	if err == nil && v.CAFile != "" {
		var authority privateca.Authority
		if authority, err = privateca.Read(v.CAFile); err == nil {
			err = placeOnce(filepath.Join(dir, names.CAFile), authority.Certificates(), 0o644)
		}
	}
	if err != nil {
		return err
	}
	if err := os.Symlink(filepath.Join(names.TokenDir, names.TokenFile), filepath.Join(dir, names.TokenFile)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return v.handOverProject(pod, asking)
}

func isFurnished(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, names.TokenFile))
	return err == nil
}

// placeOnce keeps a file that a running pod may be using. It does not sync, which would slow
// each start: after a loss of power the file may be cut short, and is written again.
func placeOnce(path string, content []byte, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && info.Size() >= int64(len(content)) {
		return nil
	}
	// A git forked now would hold the helper open for writing, and the pod could not run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path+".new", content, mode); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// handOverProject gives the pod's user the emptyDir that it mounts as the shelf. The kubelet makes
// those root's, git distrusts a checkout of another user's, and no container of the pod may chown.
func (v volumes) handOverProject(pod *corev1.Pod, asking driver.Pod) error {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		user := cmp.Or(cmp.Or(container.SecurityContext, &corev1.SecurityContext{}).RunAsUser, cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{}).RunAsUser)
		for _, mount := range container.VolumeMounts {
			isEmptyDir := func(volume corev1.Volume) bool { return volume.Name == mount.Name && volume.EmptyDir != nil }
			if user == nil || mount.MountPath != sandbox.ProjectDir || !slices.ContainsFunc(pod.Spec.Volumes, isEmptyDir) {
				continue
			}
			dir := filepath.Join(v.KubeletDir, "pods", string(asking.UID), "volumes", "kubernetes.io~empty-dir", mount.Name)
			if err := os.MkdirAll(dir, 0o750); err != nil {
				return err
			}
			return os.Lchown(dir, int(*user), -1)
		}
	}
	return nil
}

func (v volumes) Published(pod driver.Pod) { v.queue.Add(podRequest(pod.Namespace, pod.Name)) }

func (v volumes) Unpublished() { v.sweepSoon() }

// hostPathKeys are the caches of a pod that was started before the agent was a CSI driver, and still runs.
func (a *Agent) hostPathKeys(pod *corev1.Pod) (found []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil && volume.HostPath.Path == cache.Dir(a.CacheDir, filepath.Base(volume.HostPath.Path)) {
			found = append(found, filepath.Base(volume.HostPath.Path))
		}
	}
	return found
}
