package sqldb

import (
	"context"
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Each database defines the view clock in its own way.
const (
	takeLease = `INSERT INTO leases (name, holder, expires_ms) VALUES ($1, $2, (SELECT now_ms FROM clock) + $3)
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_ms = excluded.expires_ms
		WHERE leases.holder = excluded.holder OR leases.expires_ms <= (SELECT now_ms FROM clock)`
	renewLease   = `UPDATE leases SET expires_ms = (SELECT now_ms FROM clock) + $3 WHERE name = $1 AND holder = $2`
	releaseLease = `DELETE FROM leases WHERE name = $1 AND holder = $2`
)

// Shared implements journal.Replicas. A SQLite file is in one server's locked folder.
func (db *DB) Shared() bool { return db.postgres != nil }

// TakeLease implements journal.Replicas.
func (db *DB) TakeLease(ctx context.Context, lease journal.Lease, term time.Duration) error {
	return db.holdLease(ctx, takeLease, lease, term)
}

// RenewLease implements journal.Replicas.
func (db *DB) RenewLease(ctx context.Context, lease journal.Lease, term time.Duration) error {
	return db.holdLease(ctx, renewLease, lease, term)
}

func (db *DB) holdLease(ctx context.Context, statement string, lease journal.Lease, term time.Duration) error {
	err := db.write(ctx, func(s session) error {
		changed, err := s.exec(statement, lease.Name, lease.Holder, term.Milliseconds())
		if err == nil && changed == 0 {
			return journal.ErrLeased
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("hold the lease %q: %w", lease.Name, err)
	}
	return nil
}

// ReleaseLease implements journal.Replicas.
func (db *DB) ReleaseLease(ctx context.Context, lease journal.Lease) error {
	return db.write(ctx, func(s session) error { return s.do(releaseLease, lease.Name, lease.Holder) })
}
