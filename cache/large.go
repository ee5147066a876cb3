package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// fetchLarge asks the remote only if LFS objects are missing, so that a stale
// cache can still be attached, and no attach waits for another's download.
func (h *held) fetchLarge(ctx context.Context, wanted mount.Wanted, progress io.Writer) error {
	repo := bare.Repo{Mount: h.mount()}
	missing, err := repo.MissingObjects(ctx, wanted)
	all := slices.Concat(missing.Needed, missing.Optional)
	if err != nil || len(all) == 0 {
		return err
	}
	err = h.download(ctx, []string{wanted.Ref}, func() []lfspointer.Pointer { return all }, progress)
	if len(slices.DeleteFunc(missing.Needed, repo.Has)) == 0 {
		return ctx.Err()
	}
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		refused.Fix = "to go on without the objects, give the workspace env: {GIT_LFS_SKIP_DOWNLOAD_ERRORS: \"1\"}; otherwise " + refused.Fix
	}
	return err
}

// checkPointer keeps a sandbox from asking for the objects of other repositories in a shared store.
func (h *held) checkPointer(ctx context.Context, object lfspointer.Pointer) error {
	if known, err := (bare.Repo{Mount: h.mount()}).PointsTo(ctx, object); err != nil || !known {
		return cmp.Or(err, fmt.Errorf("no file of %s points to the LFS object %s", h.url, object.OID))
	}
	return nil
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
