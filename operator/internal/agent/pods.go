package agent

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/operator/internal/claim"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// podClaim is a claim by a pod on this node.
type podClaim struct {
	claim.Claim
	podUID string
	box    claim.Box
}

// mountsOf returns the keys of the caches that a pod mounts.
func (a *Agent) mountsOf(pod *corev1.Pod) (keys []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath == nil {
			continue
		}
		if folder := filepath.Clean(volume.HostPath.Path); folder == cache.Dir(a.CacheDir, filepath.Base(folder)) {
			keys = append(keys, filepath.Base(folder))
		}
	}
	return keys
}

// claimsOf believes an annotation, which any pod can have, only of the caches that the pod mounts.
func (a *Agent) claimsOf(pod *corev1.Pod) (found []podClaim) {
	var claims []claim.Claim
	if json.Unmarshal([]byte(pod.Annotations[names.Claims]), &claims) != nil {
		return nil
	}
	mounted := a.mountsOf(pod)
	for _, c := range claims {
		if slices.Contains(mounted, c.Key) && c.Repo != "" && len(validation.IsConfigMapKey(c.Slot)) == 0 {
			found = append(found, podClaim{c, string(pod.UID), claim.In(cache.Dir(a.CacheDir, c.Key), string(pod.UID), c.Slot)})
		}
	}
	return found
}

// claimsOn returns the claims on a Repo, which only its own namespace can make.
func (a *Agent) claimsOn(ctx context.Context, repo client.ObjectKey) (found []podClaim, _ error) {
	var pods corev1.PodList
	err := a.cached.List(ctx, &pods, client.InNamespace(repo.Namespace), client.HasLabels{names.Sandbox})
	for _, pod := range pods.Items {
		found = append(found, slices.DeleteFunc(a.claimsOf(&pod), func(c podClaim) bool { return c.Repo != repo.Name })...)
	}
	return found, err
}

func unanswered(claims []podClaim) []podClaim {
	return slices.DeleteFunc(slices.Clone(claims), func(c podClaim) bool { return c.box.Answered() })
}
