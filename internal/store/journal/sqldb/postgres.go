package sqldb

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	// A commit must be on disk when it is acknowledged, and a replica that freezes
	// must not keep its locks. A warning that a commit is not replicated must reach
	// us. All are set for the transaction alone, which is all that a pooler keeps together.
	setUpWrite = `SELECT set_config('idle_in_transaction_session_timeout', $1, true),
		set_config('client_min_messages', 'warning', true),
		set_config('synchronous_commit', COALESCE(NULLIF(current_setting('synchronous_commit'), 'off'), 'on'), true)`
	// Locks with two keys never meet those with one.
	lockSchema     = `SELECT pg_advisory_xact_lock(1734964339, 1)`
	selectEncoding = `SELECT current_setting('server_encoding')`

	// postgresPatience is how long the database may leave a request unanswered.
	postgresPatience = 10 * time.Second
)

// OpenPostgres opens the journal in the database at a postgres:// URL, or at the one
// in file:PATH, and brings its schema up to date. The PG* variables fill what the
// URL leaves out. Any number of processes may do so at once.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	at, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	pooled, err := at.isPooled(ctx)
	if err != nil {
		return nil, at.failedToOpen(err)
	}
	db := &DB{
		isUniqueViolation: func(err error) bool { return postgresCode(err) == uniqueViolation },
		postgres:          &at, budget: planBudget(at.poolSize, pooled),
	}
	db.standbys = newStandbys(db)
	db.writers = db.newPostgresPool(at.open(db.standbys.onNotice), db.budget.writers)
	db.readers = db.newPostgresPool(at.open(nil), db.budget.readers)
	db.writers.setUp = func(s session) error {
		return s.do(setUpWrite, strconv.FormatInt(s.watch.patience.Milliseconds(), 10))
	}
	if err := db.startPostgres(ctx); err != nil {
		return nil, errors.Join(at.failedToOpen(err), db.Close())
	}
	return db, nil
}

func (a address) failedToOpen(err error) error {
	if fix := fixForPostgres(err); fix != "" {
		err = refusal.Failure("%w", err).Fix("%s", fix)
	}
	return fmt.Errorf("open the journal in the database %q at %s: %w", a.config.Database, a.config.Host, err)
}

func (db *DB) newPostgresPool(conns *sql.DB, size int) *pool {
	db.budget.limitAge(conns)
	p := newPool(conns, size)
	p.classify, p.patience = classifyPostgres, postgresPatience
	return p
}

func (db *DB) startPostgres(ctx context.Context) error {
	encoding, err := firstRow(readAll(ctx, db, scanColumn[string], selectEncoding))
	if err != nil {
		return err
	}
	if encoding != "UTF8" {
		return refusal.Failure("its encoding is %s", encoding).
			Fix("use one made with createdb --encoding UTF8 --template template0")
	}
	// Goose's own lock lasts a session, and does not cover making its table.
	return db.writers.transact(patient(ctx), sql.TxOptions{}, func(s session) error {
		if err := s.do(lockSchema); err != nil {
			return err
		}
		return db.migrate(ctx, goose.DialectPostgres, "migrations/postgres")
	})
}

// PostgreSQL's error codes.
const (
	uniqueViolation       = "23505"
	deadlockDetected      = "40P01"
	invalidPassword       = "28P01"
	invalidAuthorization  = "28000"
	noSuchDatabase        = "3D000"
	noSuchSchema          = "3F000"
	insufficientPrivilege = "42501"
	tooManyConnections    = "53300"
)

// passingCodes are the codes, and classes of them, that a later try may not meet.
var passingCodes = []string{
	"08",    // the connection, or a pooler's
	"25006", // a primary that became read-only
	"40",    // a deadlock
	"53",    // disk, memory or connections ran out
	"55P03", // a lock timed out
	"57",    // shutting down, starting up, or cancelled
	"58",    // input or output failed
}

var errConnectionLost = errors.New("the connection was lost")

func postgresCode(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func classifyPostgres(err error) error {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return outage.Database.Because(err)
	}
	if lostConnection(err) {
		return outage.Database.Because(fmt.Errorf("%w: %w", errConnectionLost, err))
	}
	if slices.ContainsFunc(passingCodes, func(class string) bool { return strings.HasPrefix(postgresCode(err), class) }) {
		return outage.Database.Because(err)
	}
	return err
}

func lostConnection(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.SeverityUnlocalized == "FATAL" || failure.SeverityUnlocalized == "PANIC"
	}
	_, network := errors.AsType[net.Error](err)
	return network || slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, pgconn.ErrConnClosed},
		func(lost error) bool { return errors.Is(err, lost) })
}

// writeThroughDeadlocks is write for work that can run again. PostgreSQL ends
// one side of a deadlock, and that side has stored nothing.
func (db *DB) writeThroughDeadlocks(ctx context.Context, work func(session) error) (err error) {
	for range 3 {
		if err = db.write(ctx, work); postgresCode(err) != deadlockDetected {
			break
		}
	}
	return err
}

// fixForPostgres is for an error at the start. It is empty when the error has its own.
func fixForPostgres(err error) string {
	switch postgresCode(err) {
	case invalidPassword, invalidAuthorization:
		return "check the user in --database, the password in PGPASSWORD, and the database's pg_hba.conf"
	case noSuchDatabase:
		return "create the database (createdb --owner USER NAME), or name another in --database"
	case insufficientPrivilege, noSuchSchema:
		return "let the user create tables (GRANT CREATE ON SCHEMA public TO USER), or make it the database's owner"
	case tooManyConnections:
		return "raise the database's max_connections, or lower " + poolSizeParameter + " in --database"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "use a host name that the database's certificate lists, and point PGSSLROOTCERT at its authority"
	}
	if errors.Is(err, outage.Database) {
		return "check that --database names a primary that is running, that this machine can reach it, " +
			"and that any pooler before it knows the password and has a connection free"
	}
	return ""
}
