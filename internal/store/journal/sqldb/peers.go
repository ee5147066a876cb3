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

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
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
	db *DB
	// conns are for locks alone, so that a holder can still write.
	conns *sql.DB
	// sender starts this server's announcements.
	sender string
}

// OpenPeers implements journal.Replicas.
func (db *DB) OpenPeers() journal.Peers {
	if db.postgres == nil {
		return nil
	}
	conns := db.postgres.open(nil)
	conns.SetMaxOpenConns(db.budget.locks)
	conns.SetMaxIdleConns(db.budget.locks)
	db.budget.limitAge(conns)
	return &peers{db: db, conns: conns, sender: rand.Text() + " "}
}

func (p *peers) Close() error { return p.conns.Close() }

var errLocksBusy = errors.New("every connection for locks is in use")

func (p *peers) Lock(ctx context.Context, name string) (unlock func(), _ error) {
	// A pooler leaves so few that waiting for one would put all projects' writes in a row.
	if p.db.budget.pooled && p.conns.Stats().InUse >= p.db.budget.locks {
		return nil, errLocksBusy
	}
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
	ended, released := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(released)
		holdLock(conn, ended)
	}()
	return func() {
		close(ended)
		// The next writer would find the only connection in use, and go on without the lock.
		if p.db.budget.pooled {
			<-released
		}
	}, nil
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
	// It takes a reader's connection, since every one for locks may be waiting.
	_, err := readAll(ctx, p.db, scanColumn[string], `SELECT pg_notify($1, $2)::text`, channel, p.sender+name)
	return err
}

func (p *peers) Listen(ctx context.Context, heard func(name string)) error {
	conn, err := p.db.postgres.connect(ctx)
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
