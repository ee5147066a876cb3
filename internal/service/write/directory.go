package write

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// directoryLock names the lock of all that belongs to no project. It is no project's uid.
const directoryLock = "directory"

// DirectoryRequest is a write that belongs to no project: people, their
// credentials, and what an organisation has.
type DirectoryRequest struct {
	Call access.Call
	// Action on target is what the caller must still be allowed when it is stored.
	Action auth.Action
	Target auth.Target
	// Key is the zero value when the caller gave no key.
	Key Key
	// Decide reads the present state and fills in the change. While its event
	// has no type, nothing is stored. It runs again if another change comes first.
	Decide func(*journal.Change) error
}

// Record makes the change durable and returns its event, or that of the
// earlier change that it repeats.
func (e *Engine) Record(ctx context.Context, c DirectoryRequest) (gitshelf.AuditEvent, error) {
	// Also before taking the lock, so that a caller who is refused holds up nobody.
	if err := e.Access.Permit(ctx, c.Call, c.Action, c.Target); err != nil {
		return gitshelf.AuditEvent{}, err
	}
	unlock, err := e.lock(ctx, directoryLock)
	if err != nil {
		return gitshelf.AuditEvent{}, err
	}
	defer unlock()
	for range maxAttempts {
		event, err := e.tryChange(ctx, c)
		if !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrDuplicateWrite) {
			return event, err
		}
	}
	return gitshelf.AuditEvent{}, refusal.New(gitshelf.ErrUnavailable, "too many others are changing people and members").Fix("try again in a few seconds")
}

func (e *Engine) tryChange(ctx context.Context, c DirectoryRequest) (gitshelf.AuditEvent, error) {
	seq, err := e.Journal.DirectorySeq(ctx)
	if err == nil {
		// Checked after reading the sequence number: if the caller is removed later, this change loses the race.
		err = e.Access.Permit(ctx, c.Call, c.Action, c.Target)
	}
	if err != nil {
		return gitshelf.AuditEvent{}, err
	}
	next := journal.Change{
		ID: cmp.Or(c.Key.writeID, uuid.NewString()), Fingerprint: c.Key.fingerprint,
		Event: gitshelf.AuditEvent{Seq: seq + 1, Time: e.Now(), Actor: c.Call.Actor},
	}
	switch earlier, err := e.Journal.Recorded(ctx, next.ID); {
	case err == nil && earlier.Fingerprint != next.Fingerprint:
		return gitshelf.AuditEvent{}, errKeyReused
	case !errors.Is(err, journal.ErrNotFound):
		return earlier.Event, err
	}
	if err := c.Decide(&next); err != nil || next.Event.Type == "" {
		return next.Event, err
	}
	return next.Event, e.Journal.Record(ctx, next)
}

// NewID returns an id for a new row. Ids sort by time.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }
