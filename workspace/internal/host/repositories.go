package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// Up implements the port.
func (e *Executor) Up(ctx context.Context, bound []plan.Slot) ([]gitshelf.CachedRepository, error) {
	keys, err := keysOf(bound)
	if err != nil {
		return nil, err
	}
	failures := make([]error, len(bound))
	var probes sync.WaitGroup
	for i, slot := range bound {
		probes.Go(func() { failures[i] = e.cache.Probe(ctx, repo(slot, e.Secrets)) })
	}
	probes.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	statuses := make([]cache.Status, len(bound))
	for i, key := range keys {
		if statuses[i], err = e.cache.Status(key); err != nil {
			return nil, cmp.Or(failures[i], err)
		}
		if failures[i] != nil {
			statuses[i].ProbeError = failures[i].Error()
		}
	}
	return e.describeAll(statuses), nil
}

func keysOf(slots []plan.Slot) (keys []string, _ error) {
	for _, slot := range slots {
		key, err := cache.Key("", slot.URL)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// Repositories implements the port.
func (e *Executor) Repositories(context.Context) ([]gitshelf.CachedRepository, error) {
	statuses, err := e.cache.List()
	return e.describeAll(statuses), err
}

// GC implements the port.
func (e *Executor) GC(ctx context.Context, bound []plan.Slot, dryRun bool) ([]gitshelf.CachedRepository, error) {
	keys, err := keysOf(bound)
	if err != nil {
		return nil, err
	}
	// A create that was killed still holds its caches until it is reconciled.
	if _, err := e.List(ctx); err != nil {
		return nil, err
	}
	evicted, err := e.cache.Evict(ctx, cache.Policy{
		TTL: cmp.Or(e.CacheTTL, cache.DefaultTTL), DryRun: dryRun,
		Bound: func(status cache.Status) bool { return slices.Contains(keys, status.Key) },
		Live: func(user string) bool {
			names, certain := e.sandboxNames()
			return names[user] != "" || !certain
		},
	})
	return e.describeAll(evicted), err
}

// sandboxNames maps uids to names. It is not certain if a record cannot be read.
func (e *Executor) sandboxNames() (names map[string]string, certain bool) {
	folders, err := e.folders()
	names, certain = map[string]string{}, err == nil
	for _, f := range folders {
		if r, err := f.read(); err == nil {
			names[r.UID] = f.name
		} else if !errors.Is(err, gitshelf.ErrNotFound) {
			certain = false
		}
	}
	return names, certain
}

func (e *Executor) describeAll(statuses []cache.Status) []gitshelf.CachedRepository {
	names, _ := e.sandboxNames()
	all := []gitshelf.CachedRepository{}
	for _, status := range statuses {
		shown := gitshelf.CachedRepository{
			Identity: cmp.Or(status.Identity, status.Key), URL: status.URL, Entry: status.Entry, Present: status.Present, Bytes: status.Size,
			ProbedAt: status.ProbedAt, FetchedAt: status.FetchedAt, AttachedAt: status.AttachedAt, Error: cmp.Or(status.ProbeError, status.FetchError),
		}
		for _, user := range status.Users {
			if name := names[user]; name != "" {
				shown.Sandboxes = append(shown.Sandboxes, name)
			}
		}
		slices.Sort(shown.Sandboxes)
		all = append(all, shown)
	}
	return all
}
