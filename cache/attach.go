package cache

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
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
	wanted := mount.Wanted{Ref: u.Ref, Branch: u.Branch, Review: u.Review, Checkout: u.Checkout}
	attached := Mount{Key: h.key, Dir: h.mount().Path(), Stale: fetched.Last.Error, FetchedAt: fetched.FetchedAt}
	if attached.Stale == "" {
		// The sandbox's helper refuses if it then lacks a commit that it needs.
		if err := h.fetchWanted(ctx, wanted); err != nil && u.Progress != nil {
			fmt.Fprintf(u.Progress, "warning: the pull requests of %s could not be fetched: %v\n", h.url, err)
		}
	}
	var checks errgroup.Group
	checks.Go(func() error { return h.fetchLarge(ctx, wanted, u.Progress) })
	checks.Go(func() (err error) {
		attached.StoreEntries, err = h.storeEntries(ctx, u.Ref)
		return err
	})
	checks.Go(func() (err error) {
		attached.HasSubmodules, err = bare.Repo{Mount: h.mount()}.HasSubmodules(ctx, u.Ref)
		return err
	})
	if err := checks.Wait(); err != nil {
		return Mount{}, err
	}
	return attached, h.addUse(use{User: u.User, Wanted: wanted})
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
