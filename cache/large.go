package cache

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// fetchLarge asks the remote only if LFS objects are missing, so that a stale
// cache can still be attached, and no attach waits for another's download.
func (h *held) fetchLarge(ctx context.Context, wanted mount.Wanted, progress io.Writer) error {
	missing, err := bare.Repo{Mount: h.mount()}.MissingObjects(ctx, wanted)
	if err != nil || len(missing) == 0 {
		return err
	}
	return h.download(ctx, []string{wanted.Ref}, func() []lfspointer.Pointer { return missing }, progress)
}

// download tries the stores that refs name, in order, until no object is missing.
// It calls objects once it holds the download lock.
func (h *held) download(ctx context.Context, refs []string, objects func() []lfspointer.Pointer, progress io.Writer) error {
	repo, err := h.begin(ctx, downloading, progress)
	if err != nil {
		return err
	}
	defer filelock.Release(repo.Lock)
	missing := slices.DeleteFunc(objects(), repo.Has)
	if len(missing) == 0 {
		return nil
	}
	addresses, err := repo.Stores(ctx, h.url, refs...)
	if err != nil {
		return err
	}
	own, err := h.remote(ctx)
	if err != nil {
		return h.unavailable("download the LFS objects of", err.Error())
	}
	var first error
	for _, address := range addresses {
		store, err := h.repo.Fence.Open(own, address)
		if err != nil {
			return cmp.Or(first, err)
		}
		err = store.Explain(repo.FetchObjects(ctx, store.Remote, missing))
		if missing = slices.DeleteFunc(missing, repo.Has); err == nil || len(missing) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		action := "download the LFS objects of"
		if store.Entry != "" {
			action = "download from " + store.Name + " the LFS objects of"
		}
		first = cmp.Or(first, h.unavailable(action, err.Error()))
	}
	return first
}

func (h *held) storeEntries(ctx context.Context, ref string) (matches []string, _ error) {
	if len(h.repo.Fence) == 0 {
		return nil, nil
	}
	addresses, err := bare.Repo{Mount: h.mount()}.Stores(ctx, h.url, ref)
	for _, address := range addresses {
		if match := h.repo.Fence.Covering(h.url, address); match != "" {
			matches = append(matches, match)
		}
	}
	return matches, err
}
