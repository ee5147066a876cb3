package journal

import (
	"context"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
)

// Lessons keeps what is known of lessons beside their text. Its rows have no events, and
// hold only ids, so a purge need not touch them. A write for a project that is gone does nothing.
type Lessons interface {
	// CountUses adds to the stored counts, so any replica may.
	CountUses(ctx context.Context, uid string, uses map[plumbing.Hash]Use) error
	// Uses returns them by the blob of each version of a lesson.
	Uses(ctx context.Context, uid string) (map[plumbing.Hash]Use, error)
	// PutSourceChecks keeps for each source the check with the latest AsOf. Of two with the same, a stale one wins.
	PutSourceChecks(ctx context.Context, uid string, checks []SourceCheck) error
	// StaleSources returns the states of those that have changed or gone, by id.
	StaleSources(ctx context.Context, uid string) (map[string]gitshelf.SourceState, error)
}

// Use counts the briefs that had a lesson.
type Use struct {
	Count int64
	Last  time.Time
}

// Plus returns the sum of both.
func (u Use) Plus(other Use) Use {
	if other.Last.After(u.Last) {
		u.Last = other.Last
	}
	u.Count += other.Count
	return u
}

// SourceCheck is what a sandbox found of a lesson's source on the default branch.
type SourceCheck struct {
	ID    string
	State gitshelf.SourceState
	// AsOf is the commit time of that branch's tip.
	AsOf time.Time
}
