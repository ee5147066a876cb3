package sqldb

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

var (
	// ErrServed means that a server is connected to the database.
	ErrServed = errors.New("a server is running on the database")
	// ErrReserved means that another restore is.
	ErrReserved = errors.New("another restore is running on the database")
)

const (
	// The lock lasts a transaction, which is all that a pooler keeps together.
	beginReservation = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0`
	lockRestore      = `SELECT pg_try_advisory_xact_lock(1734964339, 2) FROM pg_stat_clear_snapshot()`
	// A replica always keeps one connection, on which it listens.
	selectServed = `SELECT EXISTS (SELECT 1 FROM pg_stat_activity
		WHERE datname = current_database() AND pid <> pg_backend_pid() AND application_name = current_setting('application_name'))`

	// A connection that was just closed is still listed for a moment.
	servedLooks     = 20
	servedLookPause = 100 * time.Millisecond
)

// ReservePostgres refuses a database that a server or a restore is using, and
// keeps other restores out until it is closed. Call it before OpenPostgres,
// whose connections would look like a server's.
func ReservePostgres(ctx context.Context, url string) (io.Closer, error) {
	at, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	conn, err := at.connect(ctx)
	if err != nil {
		return nil, refusal.Failure("open the database %q at %s: %w", at.config.Database, at.config.Host, err).
			Fix("%s", fixForPostgres(classifyPostgres(err)))
	}
	r := reservation{conn}
	if err := r.take(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

type reservation struct{ conn *pgx.Conn }

func (r reservation) take(ctx context.Context) (err error) {
	if _, err := r.conn.Exec(ctx, beginReservation); err != nil {
		return err
	}
	for range servedLooks {
		if err = r.try(ctx); !errors.Is(err, ErrServed) && !errors.Is(err, ErrReserved) {
			return err
		}
		time.Sleep(servedLookPause)
	}
	return err
}

func (r reservation) try(ctx context.Context) error {
	var locked, served bool
	switch err := errors.Join(r.conn.QueryRow(ctx, lockRestore).Scan(&locked), r.conn.QueryRow(ctx, selectServed).Scan(&served)); {
	case err != nil:
		return err
	case !locked:
		return ErrReserved
	case served:
		return ErrServed
	}
	return nil
}

func (r reservation) Close() error { return r.conn.Close(context.Background()) }
