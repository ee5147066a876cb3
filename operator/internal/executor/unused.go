package executor

import (
	"slices"
	"time"

	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// holdsRepo reports whether a sandbox that is live, or about to be, names the Repo.
// Resuming any other registers its Repos again.
func holdsRepo(s v1alpha1.Sandbox, repo v1alpha1.Repo) bool {
	stopped := s.Status.Pod == "" && (s.Spec.Suspend || s.Status.Phase == v1alpha1.SandboxFailed || s.Status.Phase == v1alpha1.SandboxLost)
	return !stopped && s.Namespace == repo.Namespace &&
		slices.ContainsFunc(s.Spec.Slots, func(slot v1alpha1.Slot) bool { return slot.Repo == repo.Name })
}

// UnusedRepos returns the Repos that gc deletes: those that are unbound, that no sandbox holds, and that no
// attach has touched within ttl.
func UnusedRepos(repos []v1alpha1.Repo, sandboxes []v1alpha1.Sandbox, ttl time.Duration, now time.Time) []v1alpha1.Repo {
	return slices.DeleteFunc(slices.Clone(repos), func(repo v1alpha1.Repo) bool {
		touched := repo.CreationTimestamp
		if repo.Status.LastAttachTime != nil {
			touched = *repo.Status.LastAttachTime
		}
		return repo.Labels[names.Unbound] != "true" || now.Sub(touched.Time) < ttl ||
			slices.ContainsFunc(sandboxes, func(s v1alpha1.Sandbox) bool { return holdsRepo(s, repo) })
	})
}
