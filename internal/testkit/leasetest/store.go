// Package leasetest keeps leases in memory, for tests that run on a fake clock.
package leasetest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Table is what the servers of a test share. Its zero value is empty.
type Table struct {
	mu   sync.Mutex
	rows map[string]row
}

type row struct {
	holder  string
	expires time.Time
}

// Store is one server's way to a table.
type Store struct {
	*Table
	// Cut makes every call fail.
	Cut atomic.Bool
}

// Shared implements lease.Store.
func (s *Store) Shared() bool { return true }

// TakeLease implements lease.Store.
func (s *Store) TakeLease(_ context.Context, lease journal.Lease, term time.Duration) error {
	return s.put(lease, term, true)
}

// RenewLease implements lease.Store.
func (s *Store) RenewLease(_ context.Context, lease journal.Lease, term time.Duration) error {
	return s.put(lease, term, false)
}

// ReleaseLease implements lease.Store.
func (s *Store) ReleaseLease(_ context.Context, lease journal.Lease) error {
	return s.put(lease, 0, false)
}

func (s *Store) put(lease journal.Lease, term time.Duration, ifExpired bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.rows[lease.Name]
	switch free := ifExpired && !old.expires.After(time.Now()); {
	case s.Cut.Load():
		return errors.New("the database cannot be reached")
	case old.holder != lease.Holder && !free:
		return journal.ErrLeased
	case s.rows == nil:
		s.rows = map[string]row{}
	}
	s.rows[lease.Name] = row{lease.Holder, time.Now().Add(term)}
	return nil
}
