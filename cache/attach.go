package cache

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// Attach clones or fetches a repository, with the LFS objects that the sandbox
// will check out, and records the use until [Cache.Release]. It can be repeated.
//
// When the remote fails, a copy that this Entry filled is returned as stale.
// With no copy, or another entry's, the error is gitshelf.ErrUnavailable.
func (c *Cache) Attach(ctx context.Context, repo Repo, u Use) (Mount, error) {
	if u.User == "" {
		return Mount{}, refusal.Invalid("a use of the cache has no user").Fix("set Use.User to the sandbox's id")
	}
	h, err := c.hold(ctx, repo)
	if err != nil {
		return Mount{}, err
	}
	defer h.release()
	if u.Progress != nil && !h.mount().Present() {
		fmt.Fprintf(u.Progress, "Cloning %s into the cache\n", h.url)
	}
	fetched, err := h.fetch(ctx, ask{progress: u.Progress})
	if err != nil {
		return Mount{}, err
	}
	if err := h.admit(fetched); err != nil {
		return Mount{}, err
	}
	if _, err := h.update(ctx, func(r *record) { r.AttachedAt = time.Now() }); err != nil {
		return Mount{}, err
	}
	wanted := mount.Wanted{Ref: u.Ref, Branch: u.Branch, Review: u.Review}
	if err := h.fetchLarge(ctx, wanted, u.Progress); err != nil {
		return Mount{}, err
	}
	if err := h.addUse(use{User: u.User, Wanted: wanted}); err != nil {
		return Mount{}, err
	}
	return Mount{Key: h.key, Dir: h.mount().Path(), Stale: fetched.Last.Error, FetchedAt: fetched.FetchedAt}, nil
}

// Refresh fetches a repository now, as after a push to it. It does nothing to one
// that is not cloned, and does not put off eviction.
func (c *Cache) Refresh(ctx context.Context, repo Repo) error {
	h, err := c.hold(ctx, repo)
	if err != nil {
		return err
	}
	defer h.release()
	if !h.mount().Present() {
		return nil
	}
	fetched, err := h.fetch(ctx, ask{})
	if err == nil && fetched.Last.Error != "" {
		return h.unavailable("fetch", fetched.Last.Error)
	}
	return err
}

// admit lets a failed fetch pass only for the entry that filled the cache.
func (h *held) admit(r record) error {
	switch {
	case r.Last.Error == "":
		return nil
	case !h.mount().Present():
		return h.unavailable("clone", r.Last.Error)
	case r.Entry != h.repo.Entry || r.Generation == 0:
		return h.unavailable("fetch", r.Last.Error)
	}
	return nil
}

// fetchLarge asks the remote only if LFS objects are missing, so that a stale
// cache can still be attached, and no attach waits for another's download.
func (h *held) fetchLarge(ctx context.Context, wanted mount.Wanted, progress io.Writer) error {
	missing, err := bare.Repo{Mount: h.mount()}.MissingObjects(ctx, wanted)
	if err != nil || len(missing) == 0 {
		return err
	}
	return h.download(ctx, func() []lfspointer.Pointer { return missing }, progress)
}

// download calls objects once it holds the download lock.
func (h *held) download(ctx context.Context, objects func() []lfspointer.Pointer, progress io.Writer) error {
	repo, err := h.begin(ctx, downloading, progress)
	if err != nil {
		return err
	}
	defer filelock.Release(repo.Lock)
	missing := slices.DeleteFunc(objects(), repo.Has)
	if len(missing) == 0 {
		return nil
	}
	remote, err := h.remote(ctx)
	if err == nil {
		err = repo.FetchObjects(ctx, remote, missing)
	}
	if err != nil && ctx.Err() == nil {
		return h.unavailable("download the LFS objects of", err.Error())
	}
	return err
}
