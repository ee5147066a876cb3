package sqldb

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gitshelf/gitshelf/internal/base/outage"
)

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
		return "check that --database names a primary that is running, and that this machine can reach it"
	}
	return ""
}
