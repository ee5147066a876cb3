package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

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
		ProbedAt: r.ProbedAt, FetchedAt: r.FetchedAt, AttachedAt: r.AttachedAt,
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
