package testbed

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
)

// AdminToken is that of every server that Start runs.
const AdminToken = "admin-token-of-the-testbed"

// Options vary a server. The zero value is a plain one.
type Options struct {
	// Flags are added to gitshelf serve, and Env to its environment.
	Flags, Env []string
	DataDir    string
	// Measured leaves the race detector out, which would multiply memory.
	Measured bool
}

// Server is a gitshelf serve process that stops with the test.
type Server struct {
	Options
	URL string
	// API acts as admin. It does not trust a test's own certificate authority.
	API *client.Client

	t       testing.TB
	logPath string
	process *exec.Cmd
	ended   chan struct{}
}

// Start runs a server on a free loopback port.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	options.DataDir = cmp.Or(options.DataDir, filepath.Join(t.TempDir(), "data"))
	s := &Server{Options: options, t: t, logPath: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		s.Stop()
		if log := s.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("the server raced or panicked:\n%s", log)
		} else if t.Failed() {
			t.Logf("the end of the server's log:\n%s", log[max(len(log)-4000, 0):])
		}
	})
	s.Restart()
	return s
}

// Elsewhere returns a server that something else runs, with AdminToken. It has
// no process, folder or log.
func Elsewhere(t testing.TB, url string) *Server {
	s := &Server{URL: url, t: t}
	s.API = s.Client(AdminToken)
	return s
}

// Restart runs the server again, on the same port and folder, with its present Options.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	listen, bin := "127.0.0.1:0", InstrumentedBin
	if known, err := url.Parse(s.URL); err == nil && known.Host != "" {
		listen = known.Host
	}
	if s.Measured {
		bin = Bin
	}
	log, err := os.OpenFile(s.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	urlFile := filepath.Join(s.DataDir, datadir.URLFile)
	_ = os.Remove(urlFile)

	process := exec.Command(filepath.Join(bin(s.t), "gitshelf"),
		slices.Concat([]string{"serve", "--data", s.DataDir, "--listen", listen}, s.Flags)...)
	process.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GITSHELF_ADMIN_TOKEN=" + AdminToken, "GORACE=atexit_sleep_ms=0"}, s.Env...)
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		s.t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = process.Wait(); close(ended) }()
	s.process, s.ended = process, ended

	var address []byte
	Eventually(s.t, "the server starts", func() bool {
		select {
		case <-ended:
			s.t.Fatalf("the server ended at once:\n%s", s.Log())
		default:
		}
		address, _ = os.ReadFile(urlFile)
		return len(address) > 0
	})
	if s.URL == "" {
		s.URL = strings.TrimSpace(string(address))
		s.API = s.Client(AdminToken)
	}
}

// For returns the server as a subtest sees it: failures and checkouts are that
// test's. Only the test that started the server stops or restarts it.
func (s *Server) For(t testing.TB) *Server {
	if t == s.t {
		return s
	}
	shared := *s
	shared.t = t
	return &shared
}

// Stop drains the server, if it runs.
func (s *Server) Stop() { s.end(syscall.SIGTERM) }

// Kill ends the server with SIGKILL.
func (s *Server) Kill() { s.end(syscall.SIGKILL) }

// Freeze stops the server's process where it is, with all that it has in memory.
func (s *Server) Freeze() (thaw func()) {
	process := s.process.Process
	_ = process.Signal(syscall.SIGSTOP)
	thaw = func() { _ = process.Signal(syscall.SIGCONT) }
	s.t.Cleanup(thaw)
	return thaw
}

func (s *Server) end(signal syscall.Signal) {
	if s.process == nil {
		return
	}
	_ = s.process.Process.Signal(signal)
	select {
	case <-s.ended:
	case <-time.After(time.Minute):
		_ = s.process.Process.Signal(syscall.SIGQUIT) // dumps its goroutines
		<-s.ended
		s.t.Errorf("the server did not stop:\n%s", s.Log())
	}
	s.process = nil
}

// PID is the id of the running server.
func (s *Server) PID() int { return s.process.Process.Pid }

// Log returns all that the server has printed, over every start.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logPath)
	return string(log)
}

// PeakMemory returns the most bytes that the server itself has had resident.
func (s *Server) PeakMemory() int64 {
	s.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	if err != nil {
		Skip(s.t, "peak memory is read from Linux's /proc")
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	if _, err := fmt.Sscan(line, &kilobytes); err != nil {
		s.t.Fatal(err)
	}
	return kilobytes << 10
}

// Client returns an API client that holds token.
func (s *Server) Client(token string) *client.Client {
	s.t.Helper()
	api, err := client.New(client.Config{URL: s.URL, Token: token})
	if err != nil {
		s.t.Fatal(err)
	}
	return api
}

// Create makes a project.
func (s *Server) Create(name string, kind gitshelf.Kind) gitshelf.Project {
	s.t.Helper()
	project, err := s.API.CreateProject(s.t.Context(), gitshelf.ProjectRequest{Name: name, Kind: kind})
	if err != nil {
		s.t.Fatal(err)
	}
	return project
}

// Mint returns a demand token, for writing unless the request says otherwise.
func (s *Server) Mint(project string, request gitshelf.TokenRequest) gitshelf.IssuedToken {
	s.t.Helper()
	request.Access = cmp.Or(request.Access, gitshelf.AccessWrite)
	token, err := s.API.CreateToken(s.t.Context(), project, request)
	if err != nil {
		s.t.Fatal(err)
	}
	return token
}

// Events returns every event of a project, or only those of one type.
func (s *Server) Events(project string, only gitshelf.EventType) []gitshelf.Event {
	s.t.Helper()
	var events []gitshelf.Event
	for query := (gitshelf.EventQuery{Type: only}); ; {
		page, err := s.API.Events(s.t.Context(), project, query)
		if err != nil {
			s.t.Fatal(err)
		}
		if events, query.After, query.UID = append(events, page.Events...), page.Next, page.UID; !page.More {
			return events
		}
	}
}

// Eventually waits for something that happens by itself. Its deadline only ends
// a hang, and says nothing about speed.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
