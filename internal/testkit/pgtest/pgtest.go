// Package pgtest runs a real PostgreSQL server on loopback for a test.
//
// Starting one takes a second or two, so subtests share a server and each take
// a database of their own.
package pgtest

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const role = "gitshelf"

// Server is a PostgreSQL process that stops with the test.
type Server struct {
	// Address is 127.0.0.1:PORT.
	Address, Password string

	t       testing.TB
	install installation
	process *exec.Cmd
	ended   chan struct{}
}

// Start skips the test if PostgreSQL is not installed, or fails it in the full run.
func Start(t testing.TB) *Server {
	t.Helper()
	return start(t, findPrograms(t))
}

// StartNewest is Start with the release that test/install adds beside the machine's own.
func StartNewest(t testing.TB) *Server {
	t.Helper()
	return start(t, findNewest(t))
}

func start(t testing.TB, bin string) *Server {
	t.Helper()
	s := &Server{Password: rand.Text(), t: t, install: install(t, bin)}
	s.install.initialize(t, s.Password)
	s.Address = freeAddress(t) // Only now, or another may take the port meanwhile.
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewDatabase makes an empty database and returns its URL, password included.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, s.url("postgres"), "CREATE DATABASE "+name+" STRATEGY file_copy")
	return s.url(name)
}

func (s *Server) url(database string) string {
	return (&url.URL{
		Scheme: "postgres", User: url.UserPassword(role, s.Password), Host: s.Address, Path: "/" + database, RawQuery: "sslmode=disable",
	}).String()
}

// Exec runs statements in the database at a URL.
func Exec(t testing.TB, url, statements string) {
	t.Helper()
	check(t, run(t.Context(), url, statements))
}

func run(ctx context.Context, url, statements string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, statements)
	return err
}

// Restart stops the server if it runs, and starts it on the same port and data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	host, port, _ := net.SplitHostPort(s.Address)
	// Without fsync a commit still outlives the process, if not the machine.
	s.launch(s.install.command("postgres", "-h", host, "-p", port, "-k", "", "-F",
		"-c", "shared_buffers=16MB", "-c", "max_connections=200", "-c", "jit=off", "-c", "dynamic_shared_memory_type=mmap",
		"-c", "wal_keep_size=64MB", "-c", "wal_retrieve_retry_interval=100ms"))
}

// launch returns once the process answers a query.
func (s *Server) launch(process *exec.Cmd) {
	s.t.Helper()
	logPath := filepath.Join(s.install.home, "log")
	log, err := os.Create(logPath)
	check(s.t, err)
	defer func() { _ = log.Close() }()
	process.Stdout, process.Stderr = log, log
	check(s.t, process.Start())

	running, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	ended := make(chan struct{})
	go func() { _ = process.Wait(); stop(); close(ended) }()
	s.process, s.ended = process, ended
	for run(running, s.url("postgres"), "SELECT 1") != nil {
		if running.Err() != nil {
			text, _ := os.ReadFile(logPath)
			s.t.Fatalf("%s did not start:\n%s", process.Path, text)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Stop ends every session and shuts the server down in order, if it runs.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Kill ends every process of the server at once, so that the next start has to
// recover as after a crash. SIGKILL would reach only the first of them.
func (s *Server) Kill() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(signal)
		<-s.ended
		s.process = nil
	}
}
