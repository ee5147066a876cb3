package journal

import (
	"context"
	"errors"
)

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
