package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// idempotency ties a caller's key to a write. The key decides the write's id,
// so the journal itself refuses a second write, and the first one's events
// give the answer. No response is stored.
type idempotency struct{ writeID, fingerprint string }

var errKeyReused = refusal.New(gitshelf.ErrRefused, "that Idempotency-Key was used for a different request").
	Fix("send a new key with each new request")

// idempotent describes an operation, such as "close acme/app", and its arguments.
func idempotent[Arguments any](call Call, operation string, arguments Arguments) idempotency {
	if call.IdempotencyKey == "" {
		return idempotency{}
	}
	// By owner, so that a retry with a renewed token is still a repeat.
	id := sha256.Sum256([]byte(call.ProjectUID + "\x00" + call.Owner() + "\x00" + call.IdempotencyKey))
	request := sha256.New()
	request.Write([]byte(operation + "\x00"))
	_ = json.NewEncoder(request).Encode(arguments) // plain data into a hash cannot fail
	return idempotency{writeID: hex.EncodeToString(id[:]), fingerprint: hex.EncodeToString(request.Sum(nil))}
}

// earlierResult returns the events of the write that this one repeats, or nil.
func (s *Service) earlierResult(ctx context.Context, key idempotency) ([]gitshelf.Event, error) {
	if key.writeID == "" {
		return nil, nil
	}
	receipt, err := s.journal.Receipt(ctx, key.writeID)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case receipt.Fingerprint != key.fingerprint:
		return nil, errKeyReused
	}
	// Every answer comes from a write's first event.
	events, _, err := s.journal.Events(ctx, receipt.ProjectUID, journal.EventQuery{After: receipt.FirstSeq - 1, Limit: 1})
	return events, err
}
