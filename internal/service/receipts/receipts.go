// Package receipts remembers for a short while what a browser's request did, so
// that any replica can answer the next request with it.
//
// A receipt is found and decrypted by a ticket, which only its browser can
// produce. The journal holds neither the ticket nor a key, so not even the
// master key opens a receipt. It may therefore hold a secret that was shown.
package receipts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

const purpose = "receipt"

// Service is safe for concurrent use.
type Service struct {
	Journal journal.Sessions
	Leases  *lease.Keeper
	Now     func() time.Time
}

// Ticket names a receipt, and is its key.
type Ticket [sha256.Size]byte

// NewTicket derives a ticket. One of the parts must be random.
func NewTicket(parts ...string) Ticket {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return Ticket(hash.Sum(nil))
}

// row is what the journal knows a receipt by. The ticket cannot be had from it.
func (t Ticket) row() []byte {
	row := NewTicket(purpose, string(t[:]))
	return row[:]
}

// Hold waits until no other request has the ticket, on any replica.
func (s *Service) Hold(ctx context.Context, ticket Ticket) (held context.Context, release func(), err error) {
	return s.Leases.Wait(ctx, fmt.Sprintf("receipt/%x", ticket.row()))
}

// Keep stores a ticket's receipt. A ticket takes only one.
func (s *Service) Keep(ctx context.Context, ticket Ticket, receipt []byte, lifetime time.Duration) error {
	sealer, err := seal.New(ticket[:])
	if err != nil {
		return err
	}
	now := s.Now()
	row := journal.Session{Hash: ticket.row(), SealedReceipt: sealer.Seal(purpose, receipt), CreatedAt: now, ExpiresAt: now.Add(lifetime)}
	if err := s.Journal.AddSession(ctx, row); err != nil {
		return fmt.Errorf("store a receipt: %w", err)
	}
	return nil
}

// Find returns a ticket's receipt, or nil if it has none.
func (s *Service) Find(ctx context.Context, ticket Ticket) ([]byte, error) {
	row, err := s.Journal.Session(ctx, ticket.row())
	switch {
	case err != nil && !errors.Is(err, journal.ErrNotFound):
		return nil, fmt.Errorf("look up a receipt: %w", err)
	case err != nil || !s.Now().Before(row.ExpiresAt):
		return nil, nil
	}
	sealer, err := seal.New(ticket[:])
	if err != nil {
		return nil, err
	}
	return sealer.Open(purpose, row.SealedReceipt)
}
