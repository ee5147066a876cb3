package write

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// appendTimeout bounds an append, which goes on when the client hangs up.
	appendTimeout = time.Minute
	// purgeAppendTimeout is for renaming commits in every event of a project.
	purgeAppendTimeout = 30 * time.Minute
)

var (
	// ErrUnknownOutcome means that the write may be in the journal.
	ErrUnknownOutcome = errors.New("the outcome of the write is unknown")
	errNotStored      = errors.New("the write was not stored")
)

func mayBeStored(outcome error) bool { return outcome == nil || errors.Is(outcome, ErrUnknownOutcome) }

// store appends the batch in one transaction, and tells the subscribers.
func (e *Engine) store(ctx context.Context, all batch) error {
	err := e.appendAndUpdateCopy(ctx, all)
	if mayBeStored(err) {
		e.Copies.Recheck(all[0].Project.UID)
		for _, a := range all {
			for _, subscriber := range e.subscribers {
				subscriber.Written(a.Write)
			}
		}
	}
	return err
}

func (e *Engine) appendAndUpdateCopy(ctx context.Context, all batch) error {
	var writes []journal.Write
	var staged []*odb.Pack
	for _, a := range all {
		writes = append(writes, a.Write)
		staged = append(staged, a.Staged...)
	}
	// Events alone give the copy nothing to follow, and after a purge it is rebuilt.
	first := all[0]
	if first.Snapshot == nil || len(first.Refs) == 0 || first.Purge != nil {
		return e.append(ctx, writes)
	}
	// The copy is locked before the append. A reader who then sees the new event
	// waits for the packs to be moved in, instead of indexing them from the journal.
	locked, err := first.Snapshot.LockCopy(ctx)
	if err != nil {
		return err
	}
	defer locked.Unlock()
	if err := e.append(ctx, writes); err != nil {
		return err
	}
	locked.Apply(writes, staged)
	return nil
}

func (e *Engine) append(ctx context.Context, writes []journal.Write) error {
	w := writes[0]
	if err := ctx.Err(); err != nil {
		return err
	}
	timeout := appendTimeout
	if w.Purge != nil {
		timeout = purgeAppendTimeout
	}
	appendCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	start := time.Now()
	err := e.Journal.Append(appendCtx, w, writes[1:]...)
	e.appendSeconds.Observe(time.Since(start).Seconds())
	if err != nil && isInDoubt(err) {
		err = e.lookUp(ctx, w, err)
	}
	if err != nil {
		return err
	}
	var positions []journal.Position
	for _, w := range writes {
		positions = append(positions, w.End())
		for _, event := range w.Events {
			e.events.WithLabelValues(string(event.Type)).Inc()
		}
	}
	e.Witness.Extend(w.Project.UID, w.Project.Position(), positions...)
	return nil
}

func isInDoubt(err error) bool {
	if kind, ok := outage.Of(err); ok && kind == outage.Database {
		return false
	}
	return !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrNameTaken) && !errors.Is(err, journal.ErrDuplicateWrite)
}

// lookUp returns nil if the write was stored after all.
func (e *Engine) lookUp(ctx context.Context, w journal.Write, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), appendTimeout)
	defer cancel()
	switch receipt, err := e.Journal.Receipt(ctx, w.ID); {
	case err != nil || receipt.FirstSeq != w.Events[0].Seq:
		// Not finding it proves nothing while the transaction may still commit.
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, cause)
	case w.Fingerprint != "":
		// It may be the caller's repeat on another replica, with other commits than ours.
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, journal.ErrDuplicateWrite)
	}
	return nil
}

// checkQuota refuses a write whose packs have no room, under the quota or on the
// disk. The append's compare-and-swap keeps two writes from taking the same room.
func (e *Engine) checkQuota(ctx context.Context, a *Attempt) error {
	size := batch{a}.packBytes()
	if size == 0 || onlyTakesBack(a.Events, size) {
		return nil
	}
	if a.Project.Seq == 0 || e.Quota.Limit(a.Project.Project) == 0 {
		return e.Quota.Reserve.Admit()
	}
	stored, err := e.Journal.Project(ctx, a.Project.UID)
	if isPurge := stored.Epoch != a.Project.Epoch; err != nil || isPurge {
		return err
	}
	return e.Quota.Admit(ctx, a.Project.Project, a.ahead.packBytes()+size)
}

// onlyTakesBack reports whether a write reverts a demand, or is a small one that
// deletes files or dismisses a conflict and does no more.
func onlyTakesBack(events []gitshelf.Event, size int64) bool {
	takesBack := false
	for _, event := range events {
		switch {
		case event.Reverts != "":
			return true
		case event.Truncated || slices.ContainsFunc(event.Paths, func(p gitshelf.PathChange) bool { return p.Change != gitshelf.ChangeDeleted }):
			return false
		}
		takesBack = takesBack || len(event.Paths) > 0 || event.Type == gitshelf.EventAttentionResolved
	}
	return takesBack && size <= journal.MaxInlinePack
}

// Key ties a caller's key to a write. The key decides the write's id,
// so the journal itself refuses a second write, and the first one's events
// give the answer. No response is stored. The zero value is no key.
type Key struct{ writeID, fingerprint string }

var errKeyReused = refusal.New(gitshelf.ErrRefused, "that Idempotency-Key was used for a different request").
	Fix("send a new key with each new request")

// KeyOf describes an operation, such as "close acme/app", and its arguments.
func KeyOf[Arguments any](call access.Call, operation string, arguments Arguments) Key {
	if call.IdempotencyKey == "" {
		return Key{}
	}
	// By owner, so that a retry with a renewed token is still a repeat.
	id := sha256.Sum256([]byte(call.ProjectUID + "\x00" + call.Owner() + "\x00" + call.IdempotencyKey))
	request := sha256.New()
	request.Write([]byte(operation + "\x00"))
	_ = json.NewEncoder(request).Encode(arguments) // plain data into a hash cannot fail
	return Key{writeID: hex.EncodeToString(id[:]), fingerprint: hex.EncodeToString(request.Sum(nil))}
}

// EarlierResult returns the events of the write that this one repeats, or nil.
func (e *Engine) EarlierResult(ctx context.Context, key Key) ([]gitshelf.Event, error) {
	if key.writeID == "" {
		return nil, nil
	}
	receipt, err := e.Journal.Receipt(ctx, key.writeID)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case receipt.Fingerprint != key.fingerprint:
		return nil, errKeyReused
	}
	// Every answer comes from a write's first event.
	events, _, err := e.Journal.Events(ctx, receipt.ProjectUID, journal.EventQuery{After: receipt.FirstSeq - 1, Limit: 1})
	return events, err
}
