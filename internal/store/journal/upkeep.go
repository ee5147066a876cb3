package journal

import (
	"context"
	"errors"
	"time"
)

// ErrNoRoom means that a project's LFS objects would take more than was allowed.
var ErrNoRoom = errors.New("the LFS objects have no room")

// Upkeep is the part of the journal that accounts for what projects store, and
// for what a sweep is about to remove. None of it makes an event.
type Upkeep interface {
	// Usage counts the packs that a rebuild reads, and every LFS row.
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
type Usage struct{ Repository, LFS int64 }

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
