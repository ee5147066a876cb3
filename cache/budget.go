package cache

import (
	"context"
	"errors"
	"slices"
)

// Trim evicts repositories until the rest take no more than budget bytes, starting with the
// one whose last attach or read is oldest. It passes over those that the policy keeps, so it
// may leave more than that. It returns those that it evicted, and the bytes that are left.
func (c *Cache) Trim(ctx context.Context, budget int64, policy Policy) (evicted []Status, left int64, err error) {
	all, err := c.List()
	for _, held := range all {
		left += held.Size
	}
	slices.SortFunc(all, func(a, b Status) int { return a.AttachedAt.Compare(b.AttachedAt) })
	for _, held := range all {
		if left <= budget || ctx.Err() != nil {
			break
		}
		if !held.Present {
			continue
		}
		_, gone, failure := folder{c, held.Key}.evict(policy)
		if err = errors.Join(err, failure); gone && failure == nil {
			evicted, left = append(evicted, held), left-held.Size
		}
	}
	return evicted, left, errors.Join(err, c.emptyTrash())
}
