package cache

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/internal/socket"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// Sandboxes may cause a burst of fetches, and then one in each period.
const (
	refreshBurst  = 5
	refreshPeriod = 2 * time.Second
	objectBurst   = 100
	objectPeriod  = 20 * time.Millisecond
)

// Keep keeps a repository fresh until ctx ends, and then returns nil. It answers
// the sandboxes that mount it, fetches on the interval and consolidates its
// packs. It never clones, and the repository is not evicted while it runs.
//
// Any number of calls, in any processes, may keep one repository. The newest
// does the work, with its own credential, and when it ends the one before does.
func (c *Cache) Keep(ctx context.Context, repo Repo) error {
	h, err := c.hold(ctx, repo)
	if ctx.Err() != nil && err != nil {
		return nil
	}
	if err != nil {
		return err
	}
	defer h.release()
	if err := mkdirReadable(h.mount().SocketDir()); err != nil {
		return err
	}
	server, err := socket.Listen(h.mount())
	if err != nil {
		return err
	}
	k := &keeper{
		held: h, server: server, interval: cmp.Or(max(repo.Interval, 0), DefaultInterval),
		fetches: rate.NewLimiter(rate.Every(refreshPeriod), refreshBurst),
		objects: rate.NewLimiter(rate.Every(objectPeriod), objectBurst),
		fetched: make(chan struct{}, 1), asked: map[lfspointer.Pointer]int{},
	}
	var running sync.WaitGroup
	running.Go(func() { k.fetchOnInterval(ctx) })
	running.Go(func() { k.maintain(ctx) })
	server.Serve(ctx, k.answer)
	running.Wait()
	return nil
}

type keeper struct {
	*held
	server           *socket.Server
	interval         time.Duration
	fetches, objects *rate.Limiter
	// fetched wakes maintain.
	fetched chan struct{}

	mu sync.Mutex
	// asked counts the sandboxes that wait for each LFS object.
	asked map[lfspointer.Pointer]int
}

func (k *keeper) answer(ctx context.Context, request mount.Request) (none socket.Answer, _ error) {
	switch {
	case request.Verb != mount.Refresh || request.Change != mount.ChangeRef(request.Change):
		return none, errors.New(`the only request is {"verb":"refresh"}`)
	case !k.mount().Present():
		return none, errors.New("the repository is not cloned yet")
	case request.Object != nil:
		return none, k.fetchObject(ctx, *request.Object)
	case request.Change != "":
		if err := k.fetches.Wait(ctx); err != nil {
			return none, err
		}
		return none, k.fetchChange(ctx, request.Change)
	}
	return none, k.refresh(ctx)
}

func (k *keeper) refresh(ctx context.Context) error {
	r, err := k.fetch(ctx, ask{pace: k.fetches})
	if err != nil {
		return err
	}
	if r.Last.Error != "" {
		return errors.New(r.Last.Error)
	}
	select {
	case k.fetched <- struct{}{}:
	default:
	}
	return nil
}

// fetchObject takes along all the objects that others wait for.
func (k *keeper) fetchObject(ctx context.Context, object lfspointer.Pointer) error {
	if err := k.objects.Wait(ctx); err != nil {
		return err
	}
	if err := k.checkPointer(ctx, object); err != nil {
		return err
	}
	repo := bare.Repo{Mount: k.mount()}
	uses, err := k.uses()
	if err != nil {
		return err
	}
	var refs []string
	for _, u := range uses {
		refs = append(refs, u.Wanted.Ref)
	}
	slices.Sort(refs)
	k.countAsk(object, +1)
	defer k.countAsk(object, -1)
	err = k.download(ctx, slices.Compact(refs), func() []lfspointer.Pointer {
		if repo.Has(object) {
			return nil
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		return slices.Collect(maps.Keys(k.asked))
	}, nil)
	if repo.Has(object) {
		return nil
	}
	return err
}

func (k *keeper) countAsk(object lfspointer.Pointer, change int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.asked[object] += change
	if k.asked[object] == 0 {
		delete(k.asked, object)
	}
}

// fetchOnInterval counts from the last fetch of any process, so that many keepers fetch as one.
func (k *keeper) fetchOnInterval(ctx context.Context) {
	for ctx.Err() == nil {
		if k.untilDue() <= 0 && k.mount().Present() && k.server.Newest() {
			_ = k.refresh(ctx) // the record has the failure
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(max(k.untilDue(), k.interval/10), k.interval)):
		}
	}
}

func (k *keeper) untilDue() time.Duration {
	r, _ := k.read()
	if time.Until(r.Last.At) > k.interval { // the clock was set back
		return 0
	}
	return time.Until(r.Last.At.Add(time.Duration(float64(k.interval) * r.Last.Jitter)))
}

// maintain does what no sandbox waits for, at the start and after each good fetch.
func (k *keeper) maintain(ctx context.Context) {
	for ctx.Err() == nil {
		if k.mount().Present() {
			if err := errors.Join(k.followUses(ctx), k.consolidate(ctx)); err != nil && ctx.Err() == nil {
				slog.WarnContext(ctx, "maintain a cached repository", "key", k.key, "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-k.fetched:
		}
	}
}

// followUses caches the LFS objects of the branches that sandboxes follow, so
// that what was fetched can be checked out even if the remote then fails.
func (k *keeper) followUses(ctx context.Context) error {
	uses, err := k.uses()
	for i, u := range uses {
		if !slices.ContainsFunc(uses[:i], func(earlier use) bool { return reflect.DeepEqual(earlier.Wanted, u.Wanted) }) {
			err = errors.Join(err, k.fetchLarge(ctx, u.Wanted, nil))
		}
	}
	return err
}

func (h *held) consolidate(ctx context.Context) error {
	repo, err := h.begin(ctx, consolidating, nil)
	if err != nil {
		return err
	}
	defer filelock.Release(repo.Lock)
	return repo.Consolidate(ctx, time.Now())
}
