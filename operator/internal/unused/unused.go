// Package unused decides which Repos gc deletes.
package unused

import (
	"time"

	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// Repos returns those that are unbound, that no sandbox names, even a suspended
// one, and that no attach has touched within ttl.
func Repos(repos []v1alpha1.Repo, sandboxes []v1alpha1.Sandbox, ttl time.Duration, now time.Time) (unused []v1alpha1.Repo) {
	named := map[[2]string]bool{}
	for _, s := range sandboxes {
		for _, slot := range s.Spec.Slots {
			named[[2]string{s.Namespace, slot.Repo}] = true
		}
	}
	for _, repo := range repos {
		touched := repo.CreationTimestamp
		if repo.Status.LastAttachTime != nil {
			touched = *repo.Status.LastAttachTime
		}
		if repo.Labels[names.Unbound] == "true" && !named[[2]string{repo.Namespace, repo.Name}] && now.Sub(touched.Time) >= ttl {
			unused = append(unused, repo)
		}
	}
	return unused
}
