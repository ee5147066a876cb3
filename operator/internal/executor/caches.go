package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

func (e *Executor) reposAndSandboxes(ctx context.Context) ([]v1alpha1.Repo, []v1alpha1.Sandbox, error) {
	repos, err := e.repos.list(ctx)
	if err != nil {
		return nil, nil, explain(err)
	}
	sandboxes, err := e.sandboxes.list(ctx)
	return repos, sandboxes, explain(err)
}

// Repositories implements the port.
func (e *Executor) Repositories(ctx context.Context) ([]gitshelf.CachedRepository, error) {
	repos, sandboxes, err := e.reposAndSandboxes(ctx)
	shown := []gitshelf.CachedRepository{}
	for _, repo := range repos {
		shown = append(shown, describeRepo(repo, sandboxes))
	}
	slices.SortFunc(shown, func(a, b gitshelf.CachedRepository) int { return strings.Compare(a.Identity, b.Identity) })
	return shown, err
}

// GC deletes Repos, whose copies the nodes then evict.
func (e *Executor) GC(ctx context.Context, bound []plan.Slot, dryRun bool) ([]gitshelf.CachedRepository, error) {
	repos, sandboxes, err := e.reposAndSandboxes(ctx)
	if err != nil {
		return nil, err
	}
	// A definition may bind one that up has not yet labelled so.
	kept, _ := repoNames(bound)
	evicted := []gitshelf.CachedRepository{}
	for _, repo := range UnusedRepos(repos, sandboxes, e.settings.CacheTTL, time.Now()) {
		if slices.Contains(kept, repo.Name) {
			continue
		}
		var failure error
		if !dryRun {
			failure = e.repos.delete(ctx, repo.Name, metav1.Preconditions{ResourceVersion: &repo.ResourceVersion})
		}
		// After a conflict it was attached or bound since it was listed.
		if failure == nil {
			evicted = append(evicted, describeRepo(repo, nil))
		} else if !apierrors.IsConflict(failure) {
			err = errors.Join(err, explain(failure))
		}
	}
	return evicted, err
}

func describeRepo(repo v1alpha1.Repo, sandboxes []v1alpha1.Sandbox) gitshelf.CachedRepository {
	shown := gitshelf.CachedRepository{
		Identity: repo.Name, URL: repourl.Redact(repo.Spec.URL), Entry: repo.Annotations[names.Entry], Bound: isBound(&repo),
		AttachedAt: timeOf(repo.Status.LastAttachTime),
	}
	if u, err := repourl.Parse(repo.Spec.URL); err == nil {
		shown.Identity, shown.URL = u.Identity(), u.String()
	}
	for _, node := range repo.Status.Nodes {
		held := gitshelf.CachedCopy{Node: node.Name, Probed: node.Probed, Present: node.Present, FetchedAt: timeOf(node.LastFetch), Error: node.LastError}
		shown.Nodes = append(shown.Nodes, held)
		shown.Present, shown.Error = shown.Present || held.Present, cmp.Or(shown.Error, held.Error)
		if held.FetchedAt.After(shown.FetchedAt) {
			shown.FetchedAt = held.FetchedAt
		}
	}
	slices.SortFunc(shown.Nodes, func(a, b gitshelf.CachedCopy) int { return strings.Compare(a.Node, b.Node) })
	for _, s := range sandboxes {
		if holdsRepo(s, repo) {
			shown.Sandboxes = append(shown.Sandboxes, s.Name)
		}
	}
	return shown
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.Time
}
