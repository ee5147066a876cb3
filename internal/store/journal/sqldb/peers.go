package sqldb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// Locks have their own pool of connections, so that a holder can still write.
	lockConnections    = 8
	connectionPatience = 2 * time.Second
	// The database frees the lock of a server that has been silent for five of these.
	heartbeat   = 2 * time.Second
	peerTimeout = 10 * time.Second

	// PostgreSQL grants a lock in the order asked, and frees it when the connection ends.
	takeLock = `BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '1min';
		SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(%d, %d)`
	// lockNamespace keeps these locks apart from other programs'.
	lockNamespace = 0x67697473

	channel = "gitshelf_writes"
)

// peers reaches the other servers through PostgreSQL.
type peers struct {
	config *pgx.ConnConfig
	conns  *sql.DB
	// sender starts this server's announcements.
	sender string
}

// OpenPeers implements journal.Replicas.
func (db *DB) OpenPeers() journal.Peers {
	if db.pgConfig == nil {
		return nil
	}
	conns := stdlib.OpenDB(*db.pgConfig)
	conns.SetMaxOpenConns(lockConnections)
	conns.SetMaxIdleConns(lockConnections)
	conns.SetConnMaxIdleTime(time.Minute)
	return &peers{config: db.pgConfig, conns: conns, sender: rand.Text() + " "}
}

func (p *peers) Close() error { return p.conns.Close() }

func (p *peers) Lock(ctx context.Context, name string) (unlock func(), _ error) {
	waiting, cancel := context.WithTimeout(ctx, connectionPatience)
	conn, err := p.conns.Conn(waiting)
	cancel()
	if err != nil {
		return nil, err
	}
	key := fnv.New32a()
	_, _ = key.Write([]byte(name)) // a hash does not fail
	if _, err := conn.ExecContext(ctx, fmt.Sprintf(takeLock, lockNamespace, key.Sum32()>>1)); err != nil {
		discardConnection(conn)
		return nil, err
	}
	ended := make(chan struct{})
	go holdLock(conn, ended)
	return func() { close(ended) }, nil
}

func holdLock(conn *sql.Conn, ended <-chan struct{}) {
	for statement := "SELECT 1"; statement != "ROLLBACK"; {
		select {
		case <-time.After(heartbeat):
		case <-ended:
			statement = "ROLLBACK"
		}
		ctx, cancel := context.WithTimeout(context.Background(), peerTimeout)
		_, err := conn.ExecContext(ctx, statement)
		cancel()
		if err != nil {
			discardConnection(conn)
			return
		}
	}
	_ = conn.Close() // only returns it to the pool
}

// discardConnection keeps one that may be in a transaction out of the pool.
func discardConnection(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

func (p *peers) Announce(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	_, err := p.conns.ExecContext(ctx, `SELECT pg_notify($1, $2)`, channel, p.sender+name)
	return err
}

func (p *peers) Listen(ctx context.Context, heard func(name string)) error {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for err == nil {
		err = p.listenAWhile(ctx, conn, heard)
	}
	return err
}

// listenAWhile repeats its LISTEN, which finds out a connection that has died in silence.
func (p *peers) listenAWhile(ctx context.Context, conn *pgx.Conn, heard func(name string)) error {
	while, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	if _, err := conn.Exec(while, "LISTEN "+channel); err != nil {
		return err
	}
	for {
		notice, err := conn.WaitForNotification(while)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return ctx.Err()
		case err != nil:
			return err
		case !strings.HasPrefix(notice.Payload, p.sender):
			_, name, _ := strings.Cut(notice.Payload, " ")
			heard(name)
		}
	}
}
