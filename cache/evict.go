package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Evict removes each repository that is not bound, has no live user and was not
// attached within the TTL, and returns those. It passes over one that a call in
// any process is working on or keeping. It forgets the users that are not live.
func (c *Cache) Evict(ctx context.Context, policy Policy) (evicted []Status, err error) {
	folders, err := c.folders()
	for _, f := range folders {
		if ctx.Err() != nil {
			return evicted, ctx.Err()
		}
		status, gone, failure := f.evict(policy)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("evict %q: %w", f.key, failure))
		} else if gone {
			evicted = append(evicted, status)
		}
	}
	if policy.DryRun {
		return evicted, err
	}
	return evicted, errors.Join(err, c.emptyTrash())
}

func (f folder) evict(policy Policy) (status Status, gone bool, err error) {
	lock, err := filelock.Try(f.state(useLock), filelock.Exclusive)
	if errors.Is(err, filelock.ErrHeld) {
		return status, false, nil
	}
	if err != nil {
		return status, false, err
	}
	defer filelock.Release(lock)
	if status, err = f.status(); err != nil {
		return status, false, err
	}
	if status.Users, err = f.liveUsers(status.Users, policy); err != nil {
		return status, false, err
	}
	if len(status.Users) > 0 || time.Since(status.AttachedAt) < policy.TTL || policy.Bound != nil && policy.Bound(status) {
		return status, false, nil
	}
	status.Size = size(status.Dir)
	if policy.DryRun {
		return status, true, nil
	}
	// The state goes last, since the lock is in it.
	if err := f.cache.discard(f.mount().Path()); err != nil {
		return status, false, err
	}
	return status, true, f.cache.discard(f.state())
}

func (f folder) liveUsers(users []string, policy Policy) (live []string, err error) {
	for _, user := range users {
		if policy.Live == nil || policy.Live(user) {
			live = append(live, user)
		} else if !policy.DryRun {
			err = errors.Join(err, unlessAbsent(os.Remove(f.usePath(user))))
		}
	}
	return live, err
}

// discard takes a folder away in one step, so that a kill leaves no half of it.
func (c *Cache) discard(dir string) error {
	if err := os.MkdirAll(filepath.Join(c.dir, trashDir), 0o700); err != nil {
		return err
	}
	if err := os.Rename(dir, filepath.Join(c.dir, trashDir, rand.Text())); err != nil {
		return unlessAbsent(err)
	}
	return durable.SyncDir(filepath.Dir(dir))
}

func (c *Cache) emptyTrash() error {
	entries, err := os.ReadDir(filepath.Join(c.dir, trashDir))
	err = unlessAbsent(err)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(c.dir, trashDir, entry.Name())))
	}
	return err
}

// Status describes one repository, or fails with gitshelf.ErrNotFound. It leaves
// Size out, and so is cheap enough to poll.
func (c *Cache) Status(key string) (Status, error) {
	f := folder{c, key}
	if _, err := os.Stat(f.mount().Path()); err != nil || !keyShape.MatchString(key) {
		return Status{}, refusal.New(gitshelf.ErrNotFound, "the cache holds no repository %q", key).Fix("register or attach it first")
	}
	return f.status()
}

// List describes every repository, in the order of their keys.
func (c *Cache) List() (all []Status, err error) {
	folders, err := c.folders()
	if err != nil {
		return nil, err
	}
	for _, f := range folders {
		status, err := f.status()
		if err != nil {
			return nil, err
		}
		status.Size = size(status.Dir)
		all = append(all, status)
	}
	return all, nil
}

func (f folder) status() (Status, error) {
	r, err := f.read()
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Key: f.key, Dir: f.mount().Path(), Present: f.mount().Present(),
		Namespace: r.Namespace, Identity: r.Identity, URL: r.URL, Entry: r.Entry, Generation: r.Generation,
		ProbedAt: r.ProbedAt, FetchedAt: r.FetchedAt, AttachedAt: r.AttachedAt, ReadAt: r.ReadAt,
		ProbeError: r.ProbeError, FetchError: r.FetchError,
	}
	uses, err := f.uses()
	for _, u := range uses {
		status.Users = append(status.Users, u.User)
	}
	slices.Sort(status.Users)
	return status, err
}

// size passes over the files that go while it counts.
func size(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
