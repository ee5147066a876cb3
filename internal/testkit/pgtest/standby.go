package pgtest

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// StartStandby runs a second server, which streams the log of this one.
func (s *Server) StartStandby() *Server {
	s.t.Helper()
	standby := &Server{Password: s.Password, t: s.t, install: install(s.t, s.install.bin), Address: freeAddress(s.t)}
	s.t.Cleanup(standby.Kill)
	standby.Follow(s)
	return standby
}

// Follow throws the server's data away, and starts it as a standby of primary.
func (s *Server) Follow(primary *Server) {
	s.t.Helper()
	s.Kill()
	data := filepath.Join(s.install.home, "data")
	check(s.t, os.RemoveAll(data))
	host, port, _ := net.SplitHostPort(primary.Address)
	backup := s.install.command("pg_basebackup", "--pgdata", data, "--host", host, "--port", port, "--username", role,
		"--write-recovery-conf", "--checkpoint", "fast", "--no-sync", "--no-manifest")
	backup.Env = append(backup.Env, "PGPASSWORD="+s.Password)
	if output, err := backup.CombinedOutput(); err != nil {
		s.t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
	s.Restart()
	primary.await("a standby streams", `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')`)
}

// Promote makes a standby a primary, with whatever it has received.
func (s *Server) Promote() {
	s.t.Helper()
	Exec(s.t, s.url("postgres"), "SELECT pg_promote(false)")
	s.await("the promotion ends", "SELECT NOT pg_is_in_recovery()")
}

// WaitForStandby says whether commits on this server wait for a standby. A standby
// that starts to follow afterwards inherits the setting.
func (s *Server) WaitForStandby(wait bool) {
	s.t.Helper()
	names := "''"
	if wait {
		names = "'*'"
	}
	Exec(s.t, s.url("postgres"), "ALTER SYSTEM SET synchronous_standby_names = "+names)
	Exec(s.t, s.url("postgres"), "SELECT pg_reload_conf()")
	s.await("the setting holds", "SELECT current_setting('synchronous_standby_names') = "+names)
}

// AwaitStandby returns when the standby has all that this server has written.
func (s *Server) AwaitStandby() {
	s.t.Helper()
	s.await("the standby catches up", `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE flush_lsn >= pg_current_wal_flush_lsn())`)
}

// AwaitBlockedCommit returns when a commit is waiting for the standby.
func (s *Server) AwaitBlockedCommit() {
	s.t.Helper()
	s.await("a commit waits for the standby", `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')`)
}

// CancelBlockedCommits does what an administrator may when commits hang. Each then succeeds with a warning.
func (s *Server) CancelBlockedCommits() {
	s.t.Helper()
	Exec(s.t, s.url("postgres"), `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
}

// LockRows holds the rows that a query selects in a database, so that their writers hang until release.
func (s *Server) LockRows(database, query string) (release func()) {
	s.t.Helper()
	ctx := s.t.Context()
	conn, err := pgx.Connect(ctx, database)
	if err == nil {
		_, err = conn.Exec(ctx, "BEGIN; "+query+" FOR UPDATE")
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return func() { _ = conn.Close(ctx) } // that ends the transaction, whatever it returns
}

// AwaitBlockedWrite returns when a statement is waiting for another transaction's rows.
func (s *Server) AwaitBlockedWrite() {
	s.t.Helper()
	s.await("a write waits for a lock", `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'transactionid')`)
}

// With adds another server to a URL of this one, so that a client uses whichever is the primary.
func (s *Server) With(other *Server, url string) string {
	return strings.Replace(url, s.Address, s.Address+","+other.Address, 1)
}

// await repeats a query until it says true. Its deadline only ends a hang.
func (s *Server) await(what, query string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	for {
		var happened bool
		conn, err := pgx.Connect(ctx, s.url("postgres"))
		if err == nil {
			err = conn.QueryRow(ctx, query).Scan(&happened)
			_ = conn.Close(ctx)
		}
		if happened {
			return
		}
		if ctx.Err() != nil {
			s.t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
