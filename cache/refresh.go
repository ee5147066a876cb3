package cache

import "context"

// Refresh fetches a repository that is cloned, as after a push to it. It is no
// attach, so it delays no eviction. A remote's failure shows in its [Status].
func (c *Cache) Refresh(ctx context.Context, repo Repo) error {
	h, err := c.hold(ctx, repo)
	if err != nil {
		return err
	}
	defer h.release()
	if h.mount().Present() {
		_, err = h.fetch(ctx, ask{})
	}
	return err
}
