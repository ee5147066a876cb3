package write

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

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
