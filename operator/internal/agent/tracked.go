package agent

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// tracked is the work on one generation of one Repo.
type tracked struct {
	name       client.ObjectKey
	uid        types.UID
	generation int64
	source     cache.Repo
	// key is "" when the URL is unfit, which unfit then explains.
	key   string
	unfit error
	// ctx ends when the Repo changes or goes.
	ctx    context.Context
	cancel context.CancelFunc
	// stopKeeping is nil while no pod mounts it, and keptAt is when that began.
	stopKeeping context.CancelFunc
	keptAt      time.Time
	// written is the entry that was last put in the Repo's status.
	written *v1alpha1.RepoNode

	mu sync.Mutex
	// asked is the Repo's probe annotation, and answered that of the last probe.
	asked, answered string
	probing         bool
	// tried is set once there is something to report, and reached once that was a success.
	tried, reached bool
	// failure is that of the last probe or fetch, and checkedAt when that was.
	failure   string
	checkedAt time.Time
	backoff   time.Duration
	failures  int
	// attachFailure outlasts the good probes after it, as when the disk is full.
	attachFailure string
}

func (a *Agent) track(repo *v1alpha1.Repo) *tracked {
	name := client.ObjectKeyFromObject(repo)
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.repos[name]
	// An older generation comes from a cache that lags behind a live read.
	if t == nil || t.uid != repo.UID || t.generation < repo.Generation {
		if t != nil {
			t.cancel()
			a.sweepSoon()
		}
		t = a.newTracked(repo)
		a.repos[name] = t
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.asked = repo.Annotations[names.Probe]
	return t
}

func (a *Agent) forget(name client.ObjectKey) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.repos[name]; t != nil {
		t.cancel()
		delete(a.repos, name)
		a.Metrics.unkept(name)
	}
}

func (a *Agent) newTracked(repo *v1alpha1.Repo) *tracked {
	t := &tracked{
		name: client.ObjectKeyFromObject(repo), uid: repo.UID, generation: repo.Generation,
		source: cache.Repo{Namespace: repo.Namespace, URL: repo.Spec.URL},
	}
	t.ctx, t.cancel = context.WithCancel(a.ctx)
	if repo.Spec.Interval != nil {
		t.source.Interval = repo.Spec.Interval.Duration
	}
	u, err := keys.RemoteURL(repo.Spec.URL)
	t.unfit = err
	if err == nil {
		t.key, t.unfit = cache.Key(repo.Namespace, repo.Spec.URL)
	}
	if ref := repo.Spec.SecretRef; ref != nil {
		t.source.Entry = ref.Name
		t.source.Credential = func(ctx context.Context) (cache.Credential, error) {
			secret, err := a.readSecret(ctx, client.ObjectKey{Namespace: repo.Namespace, Name: ref.Name})
			if err != nil {
				return cache.Credential{}, err
			}
			return secret.ForClone(u)
		}
	}
	for _, store := range repo.Spec.LFSStores {
		t.source.Fence = append(t.source.Fence, a.storeEntry(a.ctx, repo.Namespace, store))
	}
	// After a restart, what the status says of this generation stands.
	if entry := a.entryIn(repo); entry != nil && entry.Generation == repo.Generation && entry.Probed && entry.LastError == "" {
		t.tried, t.reached, t.answered = true, true, entry.ProbeRequest
	}
	return t
}

func (a *Agent) storeEntry(ctx context.Context, namespace string, store v1alpha1.LFSStore) lfsstore.Entry {
	entry := lfsstore.Entry{Match: store.Match}
	if ref := store.SecretRef; ref != nil {
		entry.Credential = func(u repourl.URL) (cache.Credential, error) {
			secret, err := a.readSecret(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name})
			if err != nil {
				return cache.Credential{}, err
			}
			return secret.ForClone(u)
		}
	}
	return entry
}

// rightPatience covers a change of the operator's leader.
const rightPatience = 45 * time.Second

// readSecret reads afresh, so a mended Secret is used at once, and none is kept.
func (a *Agent) readSecret(ctx context.Context, name client.ObjectKey) (keys.Secret, error) {
	var secret corev1.Secret
	err := a.live.Get(ctx, name, &secret)
	// The operator grants the right to it when it sees the Repo, which it may not have yet.
	for began := time.Now(); apierrors.IsForbidden(err) && time.Since(began) < rightPatience && timing.Sleep(ctx, 200*time.Millisecond) == nil; {
		err = a.live.Get(ctx, name, &secret)
	}
	if apierrors.IsForbidden(err) {
		err = refusal.New(gitshelf.ErrUnavailable, "the cache agent has no right to the Secret %s yet", name).Fix("check that the operator runs, which grants that")
	}
	if apierrors.IsNotFound(err) {
		err = refusal.New(gitshelf.ErrNotFound, "namespace %s has no Secret %s", name.Namespace, name.Name).Fix("create it, or run gitshelf up")
	}
	return keys.Secret{Name: name.Name, Data: secret.Data}, err
}

// reprobe spaces the probes of a repository that cannot be reached.
var reprobe = timing.Backoff{First: 10 * time.Second, Longest: 10 * time.Minute}

// note records how a probe or a fetch ended. The caller holds mu.
func (t *tracked) note(failure string) {
	t.tried, t.failure, t.checkedAt = true, failure, time.Now()
	if failure == "" {
		t.reached, t.backoff, t.failures = true, 0, 0
	} else {
		t.backoff = reprobe.Limit(t.failures)
		t.failures++
	}
}
