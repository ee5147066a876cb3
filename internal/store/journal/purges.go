package journal

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing"
)

// Purges is the part of the journal that remembers what was erased.
type Purges interface {
	// Purges lists a project's purges, oldest first.
	Purges(ctx context.Context, uid string) ([]Purge, error)
	// PurgeStates lists the purges of all projects, without their bodies, by
	// project and then oldest first.
	PurgeStates(ctx context.Context) ([]PurgeState, error)
	// FinishPurge notes that nothing is left to delete.
	FinishPurge(ctx context.Context, uid string, seq int64) error
	// Scrub rids the database's own files of deleted packs, as far as it can.
	// Writes may wait meanwhile.
	Scrub(ctx context.Context) error
}

// PurgeRows is what a write that replaces history adds.
type PurgeRows struct {
	// Purge makes the write's packs, which must be in the blob store, and refs
	// the whole repository. They become its only checkpoint and its only entry.
	// The earlier events, attention items and demands take the new ids.
	Purge *Purge
}

// PurgeState says how far a purge has got. The adapter sets it.
type PurgeState struct {
	ProjectUID string
	Seq        int64
	Finished   bool
}

// Purge is a purge's row.
type Purge struct {
	PurgeState
	// Paths were purged in every version.
	Paths []string
	// Rewritten gives commits and tags their new ids. A tag that went has the zero id.
	Rewritten map[plumbing.Hash]plumbing.Hash
	// Blobs and LFS, by SHA-256, may not come back.
	Blobs []plumbing.Hash
	LFS   []string
	// OldPacks are the blob keys to delete. The adapter adds those of the rows that it drops.
	OldPacks []string
}
