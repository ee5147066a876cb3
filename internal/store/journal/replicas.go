package journal

import (
	"context"
	"errors"
	"time"
)

// ErrLeased means that another holder has the lease.
var ErrLeased = errors.New("another holds the lease")

// Replicas is how the servers that share a journal divide their work.
type Replicas interface {
	// Shared reports whether other servers may be using the journal.
	Shared() bool
	// OpenPeers returns a link to those servers, for the caller to close, or nil.
	OpenPeers() Peers

	// TakeLease gives the lease to its holder for the term, by the database's
	// clock. It fails with ErrLeased while another holder's term runs.
	TakeLease(ctx context.Context, lease Lease, term time.Duration) error
	// RenewLease starts the term again. It fails with ErrLeased if the lease was
	// released, or anybody else has had it since.
	RenewLease(ctx context.Context, lease Lease, term time.Duration) error
	// ReleaseLease does nothing unless the holder has the lease.
	ReleaseLease(ctx context.Context, lease Lease) error

	// Histories finds up to 1,000 projects, deleted or not, in no particular order.
	Histories(ctx context.Context, uids []string) ([]History, error)
}

// Peers spares servers waiting and wasted work. Nothing may rely on it: a lock
// can be lost unnoticed, and so can an announcement.
type Peers interface {
	// Lock waits for those who asked for the name earlier to unlock it, or to die.
	Lock(ctx context.Context, name string) (unlock func(), err error)
	// Announce tells the name to the other servers that are listening.
	Announce(ctx context.Context, name string) error
	// Listen returns when ctx ends or the link fails.
	Listen(ctx context.Context, heard func(name string)) error
	Close() error
}

// History is what tells whether a project's copy is still of any use.
type History struct {
	ProjectUID string
	Epoch      int64
	Deleted    bool
	Position   Position
}

// Lease is one holder's claim to a name.
type Lease struct {
	Name, Holder string
}
