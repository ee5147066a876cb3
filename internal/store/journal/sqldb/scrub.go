package sqldb

import (
	"context"
	"errors"
	"fmt"
)

// maxRewrittenBytes is the largest table that PostgreSQL is made to write anew,
// since every project's pushes wait meanwhile.
const maxRewrittenBytes = 256 << 20

// Scrub implements journal.Purges.
func (db *DB) Scrub(ctx context.Context) error {
	scrub := scrubPostgres
	if db.pgConfig == nil {
		scrub = scrubSQLite
	}
	if err := db.writers.run(patient(ctx), scrub); err != nil {
		return fmt.Errorf("scrub the journal: %w", err)
	}
	return nil
}

// scrubSQLite writes the file anew. Rows that were deleted or moved at any time
// linger in its free pages, in the gaps of used ones, and in the log.
func scrubSQLite(s session) error {
	if _, err := s.pool.conns.ExecContext(s.ctx, `VACUUM`); err != nil {
		return err
	}
	var busy, pages, copied int
	if err := s.pool.conns.QueryRowContext(s.ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &copied); err != nil || busy == 0 {
		return err
	}
	return errors.New("a long read keeps the write-ahead log from being emptied")
}

// scrubPostgres cannot reach the write-ahead log. A plain vacuum only frees the
// space for reuse.
func scrubPostgres(s session) error {
	var size int64
	if err := s.pool.conns.QueryRowContext(s.ctx, `SELECT pg_total_relation_size('entry_packs')`).Scan(&size); err != nil {
		return err
	}
	vacuum := `VACUUM FULL entry_packs`
	if size > maxRewrittenBytes {
		vacuum = `VACUUM entry_packs`
	}
	conn, err := s.pool.conns.Conn(s.ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	// Pushes queue behind the lock that it waits for.
	if _, err := conn.ExecContext(s.ctx, `SET lock_timeout = '5s'`); err != nil {
		return err
	}
	_, err = conn.ExecContext(s.ctx, vacuum)
	_, resetErr := conn.ExecContext(s.ctx, `RESET lock_timeout`)
	return errors.Join(err, resetErr)
}
