package journal

import (
	"context"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
)

// Origins says who brought each commit. Events cannot: they list only so many
// commits, and list one again when someone else lands it.
type Origins interface {
	// Origins leaves out the commits that have none.
	Origins(ctx context.Context, uid string, commits []plumbing.Hash) (map[plumbing.Hash]Origin, error)
}

// Origin is the write that first brought a commit to its project.
type Origin struct {
	// Seq is that of the write's first event.
	Seq   int64          `json:"seq"`
	Time  time.Time      `json:"time"`
	Actor gitshelf.Actor `json:"actor"`
}

// OriginRows is the part of a write that concerns origins.
type OriginRows struct {
	// Brought are commits whose origin is this write, unless they have one.
	Brought []plumbing.Hash
	// RenamedCommits hands the origin of each key to its value, for history that is rewritten.
	RenamedCommits map[plumbing.Hash]plumbing.Hash
}
