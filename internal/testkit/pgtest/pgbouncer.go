package pgtest

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

// All that this leaves out has PgBouncer's default: session mode, and a pool of 20.
const pgBouncerConfig = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
`

// BehindPgBouncer runs PgBouncer in front of the server until the test ends, and
// returns the URL of a database through it.
func (s *Server) BehindPgBouncer(url string) string {
	s.t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer") // which only root has on PATH
	}
	testrun.Need(s.t, "PgBouncer", err == nil)
	pooler := &Server{Address: freeAddress(s.t), Password: s.Password, t: s.t, install: install(s.t, filepath.Dir(program))}
	users := pooler.install.write(s.t, "users", fmt.Sprintf("%q %q\n", role, s.Password))
	host, port, _ := net.SplitHostPort(s.Address)
	ownHost, ownPort, _ := net.SplitHostPort(pooler.Address)
	config := pooler.install.write(s.t, "pgbouncer.ini", fmt.Sprintf(pgBouncerConfig, host, port, ownHost, ownPort, users))
	s.t.Cleanup(func() { pooler.end(syscall.SIGKILL) })
	pooler.launch(pooler.install.command("pgbouncer", config))
	return strings.Replace(url, s.Address, pooler.Address, 1)
}
