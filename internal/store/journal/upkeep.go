package journal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// ErrNoRoom means that a project's LFS objects would take more than was allowed.
var ErrNoRoom = errors.New("the LFS objects have no room")

// Upkeep is the part of the journal that accounts for what projects store, and
// for what a sweep is about to remove. None of it makes an event.
type Upkeep interface {
	// Usage counts the packs that a rebuild reads, and every LFS row and save.
	Usage(ctx context.Context, uid string) (Usage, error)
	// PackKeys returns the blob keys that the project's checkpoints and entries
	// hold at one moment, in no order and perhaps more than once.
	PackKeys(ctx context.Context, uid string) ([]string, error)

	// LFSObject returns the zero value when there is no row.
	LFSObject(ctx context.Context, uid, oid string) (LFSObject, error)
	// LFSObjects returns the project's rows by oid.
	LFSObjects(ctx context.Context, uid string) (map[string]LFSObject, error)
	// SwapLFSObject replaces a row, where the zero value stands for none. It fails
	// with ErrMoved unless the row is old, and with ErrNoRoom if the sum of the
	// project's sizes would grow to more than room.
	SwapLFSObject(ctx context.Context, uid, oid string, old, next LFSObject, room int64) error

	// UnusedBlobs says, by key, since when sweeps have found nothing that refers to a blob.
	UnusedBlobs(ctx context.Context, uid string) (map[string]time.Time, error)
	// SetUnusedBlobs replaces all of a project's.
	SetUnusedBlobs(ctx context.Context, uid string, since map[string]time.Time) error
	// UnsettledProjects lists the uids that have an unused blob, or an LFS row
	// that is not LFSStored.
	UnsettledProjects(ctx context.Context) ([]string, error)

	// Sweeps returns the latest KeptSweeps, newest first.
	Sweeps(ctx context.Context) ([]Sweep, error)
	AddSweep(ctx context.Context, sweep Sweep) error

	// RemoveProject ends a deleted project for good, and leaves a RemovedProject.
	// It fails with ErrMoved unless the project is deleted and at that Seq.
	RemoveProject(ctx context.Context, uid string, seq int64) error
	RemovedProjects(ctx context.Context) ([]RemovedProject, error)
	// ForgetProject deletes the rows that a removed project has left, a few at a
	// time, and last of all its RemovedProject.
	ForgetProject(ctx context.Context, uid string) error
}

// Usage is a project's bytes.
type Usage struct{ Repository, LFS, Saves int64 }

// LFSState is how far an LFS object's blob can be relied on.
type LFSState string

const (
	// LFSArriving has been promised room, and may have no blob yet.
	LFSArriving LFSState = "arriving"
	// LFSStored has a blob.
	LFSStored LFSState = "stored"
	// LFSDamaged was found with other bytes than its own.
	LFSDamaged LFSState = "damaged"
	// LFSLeaving is being deleted.
	LFSLeaving LFSState = "leaving"
)

// LFSObject is an LFS object's row.
type LFSObject struct {
	State LFSState
	Size  int64
	// UsedAt is about when a writer last relied on it, or when it began to leave.
	UsedAt time.Time
	// NamedEpoch is the project's epoch in which a pointer to it was seen, or 0.
	NamedEpoch int64
}

// KeptSweeps is how many sweeps the journal remembers.
const KeptSweeps = 1000

// Sweep is the record of one that began.
type Sweep struct {
	// Mark names what it left in the blob store.
	Mark string
	At   time.Time
}

// RemovedProject is a project whose blobs, secrets and history have yet to go.
type RemovedProject struct {
	UID, Name string
	VaultIDs  []string
}

// ErrNotEmpty means that a restore found projects or people in its way.
var ErrNotEmpty = errors.New("the journal is not empty")

// Archive is the part of the journal that copies all of it out and in. The copy
// is a SQLite journal in a file, whatever the adapter.
type Archive interface {
	// Export writes a new file with the journal as of one moment, while writes
	// go on. It leaves out leases and sessions.
	Export(ctx context.Context, path string) error

	// BeginRestore marks the journal as being restored, or fails with ErrNotEmpty
	// once anything has been written. The id is that of the unfinished restore, if any.
	BeginRestore(ctx context.Context) (id string, err error)
	// UnfinishedRestore returns the id of a restore that has begun, or ErrNotFound.
	UnfinishedRestore(ctx context.Context) (id string, err error)
	// FinishRestore replaces the journal and its mark by an exported file of any
	// earlier release, in one transaction, or fails with ErrNotEmpty.
	FinishRestore(ctx context.Context, path string) error

	// FirstEpoch is that of a new project: 1, or that of the latest restore.
	FirstEpoch(ctx context.Context) (int64, error)
}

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

// Restores are a project's project.restored events, oldest first.
type Restores []gitshelf.Event

// RestoresOf returns nil for a project that was never restored.
func RestoresOf(ctx context.Context, j Events, project Project) (Restores, error) {
	if project.Epoch < wire.LeastRestoredEpoch {
		return nil, nil
	}
	found, _, err := j.Events(ctx, project.UID, EventQuery{Type: gitshelf.EventProjectRestored})
	for _, event := range found {
		if event.Seq != event.Restore.Epoch { // An older release stored it, and skipped no number.
			event.Restore.After = event.Seq - 1
		}
	}
	return found, err
}

// Over returns the latest restore that put a number in doubt, or nil.
func (r Restores) Over(seq int64) *gitshelf.Restore {
	for _, event := range slices.Backward(r) {
		if event.Restore.After < seq && seq < event.Seq {
			return event.Restore
		}
	}
	return nil
}

// EpochOf is the epoch under which an event is served.
func (r Restores) EpochOf(event gitshelf.Event) int64 {
	if restore := r.Over(event.Seq); restore != nil {
		return restore.Epoch
	}
	return max(event.Epoch, 1)
}
