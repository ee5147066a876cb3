package cache

import (
	"context"
	"errors"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/git/forge"
)

// fetchWanted fetches what a sandbox checks out and no branch or tag has, as for a fork's pull request.
func (h *held) fetchWanted(ctx context.Context, wanted mount.Wanted) (err error) {
	if ref := mount.ChangeRef(wanted.Ref); ref != "" {
		err = h.fetchChange(ctx, ref)
	}
	return errors.Join(err, h.fetchCommit(ctx, wanted.Ref), h.fetchCommit(ctx, wanted.Review))
}

func (h *held) fetchChange(ctx context.Context, ref string) error {
	return h.fetchMore(ctx, func(repo bare.Repo, remote forge.Remote) error { return repo.FetchChange(ctx, remote, ref) })
}

// fetchCommit does nothing for a name that is no commit's id, or that the cache can resolve.
func (h *held) fetchCommit(ctx context.Context, name string) error {
	id := mount.ObjectID(name)
	if id == "" {
		return nil
	}
	if found, err := h.mount().Resolve(ctx, mount.Wanted{Ref: name}); err != nil || found.Start != "" {
		return err
	}
	return h.fetchMore(ctx, func(repo bare.Repo, remote forge.Remote) error { return repo.FetchCommit(ctx, remote, id) })
}

func (h *held) fetchMore(ctx context.Context, fetch func(bare.Repo, forge.Remote) error) error {
	repo, err := h.begin(ctx, fetching, nil)
	if err != nil {
		return err
	}
	defer filelock.Release(repo.Lock)
	remote, err := h.remote(ctx)
	if err != nil {
		return err
	}
	return fetch(repo, remote)
}
