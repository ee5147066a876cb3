package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	// probePatience is how long Up waits for the nodes. Status shows the later ones.
	probePatience = 30 * time.Second
	pollInterval  = 200 * time.Millisecond
)

// repoName is the same for every spelling of a URL.
func repoName(url string) (string, error) {
	if _, err := keys.RemoteURL(url); err != nil {
		return "", err
	}
	return cache.Key("", url)
}

// editRepo changes a Repo, or a new one, until no other writer comes between.
func (e *Executor) editRepo(ctx context.Context, name string, edit func(*v1alpha1.Repo) error) error {
	for {
		stored, err := e.repos.get(ctx, name)
		if err != nil {
			return err
		}
		repo, save := &v1alpha1.Repo{ObjectMeta: metav1.ObjectMeta{Name: name}}, e.repos.create
		if stored != nil {
			repo, save = stored.DeepCopy(), e.repos.update
		}
		if err := edit(repo); err != nil || reflect.DeepEqual(repo, stored) {
			return err
		}
		if _, err = save(ctx, repo); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
}

func (e *Executor) restate(repo *v1alpha1.Repo, slot plan.Slot, known inventory) {
	// The pattern of the field takes no µs, and few digits.
	interval := min(max(e.settings.FetchInterval.Round(time.Second), time.Second), 9999*time.Hour)
	repo.Spec = v1alpha1.RepoSpec{
		URL: slot.URL, SecretRef: known.cloneRef(slot), Interval: &metav1.Duration{Duration: interval}, LFSStores: known.stores(slot, cloneSecretName),
	}
	metav1.SetMetaDataLabel(&repo.ObjectMeta, names.Unbound, strconv.FormatBool(!slot.Bound))
	metav1.SetMetaDataAnnotation(&repo.ObjectMeta, names.Entry, slot.Entry)
}

func isBound(repo *v1alpha1.Repo) bool { return repo.UID != "" && repo.Labels[names.Unbound] != "true" }

// register gives a slot its Repo. Only Up restates a bound one.
func (e *Executor) register(ctx context.Context, slot plan.Slot, known inventory) error {
	name, err := repoName(slot.URL)
	if err != nil {
		return err
	}
	return e.editRepo(ctx, name, func(repo *v1alpha1.Repo) error {
		switch ref := repo.Spec.SecretRef; {
		case !isBound(repo):
			e.restate(repo, slot, known)
		case ref != nil && ref.Name != cloneSecretName(slot.Entry):
			return refusal.New(gitshelf.ErrForbidden, "the cache of %s is filled by another credential entry than slot %s's", slot.URL, slot.Name).
				Fix("if git.credentials has changed, run gitshelf up")
		}
		return nil
	})
}

// Up implements the port.
func (e *Executor) Up(ctx context.Context, bound []plan.Slot) (_ []gitshelf.CachedRepository, err error) {
	defer func() { err = explain(err) }()
	known, err := e.readInventory(ctx)
	if err != nil {
		return nil, err
	}
	wanted, err := repoNames(bound)
	if err != nil {
		return nil, err
	}
	request := rand.Text()
	for i, slot := range bound {
		err := e.editRepo(ctx, wanted[i], func(repo *v1alpha1.Repo) error {
			e.restate(repo, slot, known)
			metav1.SetMetaDataAnnotation(&repo.ObjectMeta, names.Probe, request)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if err := e.unbindAllBut(ctx, wanted); err != nil {
		return nil, err
	}
	return e.awaitProbes(ctx, wanted, request)
}

func repoNames(slots []plan.Slot) (found []string, err error) {
	for _, slot := range slots {
		name, failure := repoName(slot.URL)
		found, err = append(found, name), errors.Join(err, failure)
	}
	return found, err
}

// unbindAllBut leaves alone the Repos that were applied by hand, which have no such label.
func (e *Executor) unbindAllBut(ctx context.Context, wanted []string) error {
	repos, err := e.repos.list(ctx)
	for _, repo := range repos {
		if err == nil && repo.Labels[names.Unbound] == "false" && !slices.Contains(wanted, repo.Name) {
			_, err = e.repos.patch(ctx, repo.Name, []byte(`{"metadata": {"labels": {"`+names.Unbound+`": "true"}}}`))
		}
	}
	return unlessAbsent(err)
}

func (e *Executor) awaitProbes(ctx context.Context, wanted []string, request string) ([]gitshelf.CachedRepository, error) {
	// answered returns the entries of the probers that have answered this request.
	answered := func(repo v1alpha1.Repo) []v1alpha1.RepoNode {
		return slices.DeleteFunc(slices.Clone(repo.Status.Nodes), func(node v1alpha1.RepoNode) bool {
			return node.ProbeRequest != request || !slices.Contains(repo.Status.Probers, node.Name)
		})
	}
	waits := func(repo v1alpha1.Repo) bool { return len(answered(repo)) < max(len(repo.Status.Probers), 1) }
	for deadline := time.Now().Add(probePatience); ; {
		repos, err := e.repos.list(ctx)
		repos = slices.DeleteFunc(repos, func(repo v1alpha1.Repo) bool { return !slices.Contains(wanted, repo.Name) })
		if err == nil && slices.ContainsFunc(repos, waits) && time.Now().Before(deadline) {
			if err = timing.Sleep(ctx, pollInterval); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		shown := []gitshelf.CachedRepository{}
		for _, repo := range repos {
			repo.Status.Nodes = answered(repo)
			one := describeRepo(repo, nil)
			if len(repo.Status.Nodes) == 0 {
				one.Error = refusal.Join("no node has probed it yet", "see gitshelf status in a while, and check that the chart's cache agent runs")
			}
			shown = append(shown, one)
		}
		return shown, nil
	}
}

// holdsRepo reports whether a sandbox that is live, or about to be, names the Repo.
// Resuming any other registers its Repos again.
func holdsRepo(s v1alpha1.Sandbox, repo v1alpha1.Repo) bool {
	stopped := s.Status.Pod == "" && (s.Spec.Suspend || s.Status.Phase != "" && s.Status.Phase != v1alpha1.SandboxStarting)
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
