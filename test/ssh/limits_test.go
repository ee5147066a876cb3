package ssh_test

import (
	"io"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const (
	gitProcesses = "gitshelf_git_processes_running"
	connections  = "gitshelf_ssh_connections"
)

// spooled counts the packs that are on their way in.
func (s *server) spooled() (count int) {
	_ = filepath.WalkDir(s.DataDir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == "incoming" {
			count++
		}
		return nil
	})
	return count
}

// connect opens a socket and goes no further than the server's first line.
func (s *server) connect() net.Conn {
	s.t.Helper()
	socket := must(net.Dial("tcp", s.address.Host))(s.t)
	s.t.Cleanup(func() { _ = socket.Close() })
	must(io.ReadFull(socket, make([]byte, len("SSH-2.0-"))))(s.t)
	return socket
}

func TestLimits_rate(t *testing.T) {
	t.Parallel()
	s := start(t, "--token-rate", "1", "--token-burst", "1")
	u := s.newUser(gitshelf.AccessRead)
	u.clone(shelf) // several requests, but one command
	client := u.dial()
	testbed.Eventually(t, "a command is refused", func() bool {
		output, err := must(client.NewSession())(t).CombinedOutput("git-upload-pack " + shelf)
		return err != nil && strings.Contains(string(output), "--token-rate")
	})

	other := s.newUser(gitshelf.AccessRead)
	other.knownHosts = u.knownHosts // learning the host key would spend its one command
	endless := begin(t, other.dial(), "git-upload-pack "+shelf, "2")
	endless.send(strings.Repeat(listRefs, 200) + "0000")
	endless.refused("--token-rate")
}

func TestLimits_fetchRequest(t *testing.T) {
	t.Parallel()
	u := start(t).newUser(gitshelf.AccessRead)
	tip := u.clone(shelf).Git("rev-parse", "HEAD")
	for _, version := range []string{"0", "2"} {
		x := begin(t, u.dial(), "git-upload-pack "+shelf, version)
		_, _ = io.WriteString(x.in, strings.Repeat(packet("want "+tip), 400_000)) // the server stops reading
		x.refused("the fetch request is larger than 16 MiB")

		x = begin(t, u.dial(), "git-upload-pack "+shelf, version)
		x.send("hello")
		x.refused()
	}
}

func TestLimits_sessions(t *testing.T) {
	t.Parallel()
	s := start(t)
	client := s.newUser(gitshelf.AccessRead).dial()
	var last *exchange
	for range 16 {
		last = begin(t, client, "git-upload-pack "+shelf, "2")
		last.send(listRefs)
		contains(t, last.readSection(), "refs/heads/main")
	}
	s.awaitMetric(gitProcesses, 0) // a client that thinks holds none
	if _, err := client.NewSession(); err == nil || !strings.Contains(err.Error(), "16 sessions") {
		t.Fatalf("one more session gave %v", err)
	}
	check(t, last.Close())
	testbed.Eventually(t, "there is room again", func() bool { _, err := client.NewSession(); return err == nil })
}

func TestLimits_silentConnectionsLockNobodyOut(t *testing.T) {
	t.Parallel()
	s := start(t)
	u := s.newUser(gitshelf.AccessRead)
	established, oldest := u.dial(), s.connect()
	for range 512 {
		s.connect()
	}
	must(io.ReadAll(oldest))(t)
	s.awaitMetric(`gitshelf_ssh_handshakes_total{result="crowded"}`, 1)
	u.clone(shelf)
	begin(t, established, "git-upload-pack "+shelf, "2")
}

func TestLimits_stalls(t *testing.T) {
	t.Parallel()
	s := start(t, "--stall-timeout", "2s")
	u := s.newUser(gitshelf.AccessWrite)
	commit := s.fill(u)

	silent, idle := s.connect(), u.dial()
	must(u.dial().NewSession())(t) // and no command
	unanswered := begin(t, u.dial(), "git-upload-pack "+plain, "0")
	halfRequest := begin(t, u.dial(), "git-upload-pack "+plain, "2")
	halfRequest.send(packet("command=fetch"))
	halfPush := begin(t, u.dial(), "git-receive-pack "+plain, "0")
	halfPush.send(createBranch(commit) + halfAPack)
	begin(t, u.dial(), "git-upload-pack "+plain, "2").send(wantPack("2", commit)) // and never reads

	for _, x := range []*exchange{unanswered, halfRequest, halfPush} {
		x.refused("nothing for 2s", "--stall-timeout")
	}
	must(io.ReadAll(silent))(t)
	_ = idle.Wait()
	s.awaitMetric(connections, 0)
	if s.metric(gitProcesses) != 0 || s.spooled() != 0 || s.metric(`gitshelf_ssh_handshakes_total{result="timeout"}`) != 1 {
		t.Error("a stalled client left something behind")
	}
}

// The second clone waits for the only git process for longer than a stall.
func TestLimits_waitingForTheServerIsNoStall(t *testing.T) {
	t.Parallel()
	s := start(t, "--stall-timeout", "2s", "--max-git-processes", "1")
	u := s.newUser(gitshelf.AccessRead)
	r := u.repo()
	begin(t, u.dial(), "git-upload-pack "+shelf, "0")
	for range 2 {
		queued := must(u.dial().NewSession())(t)
		must(queued.StdinPipe())(t) // keeps its input open
		check(t, queued.Start("git-upload-pack "+shelf))
	}
	r.Git("-c", "protocol.version=0", "clone", s.url(shelf), ".")
	r.Git("fsck")
}

func TestHangUp_leavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := start(t, "--stall-timeout", "1h")
	u := s.newUser(gitshelf.AccessWrite)
	commit := s.fill(u)
	s.awaitMetric(connections, 0)
	goroutines := s.metric("go_goroutines")

	for _, wholeConnection := range []bool{false, true} {
		client := u.dial()
		waiting := begin(t, client, "git-upload-pack "+plain, "0")
		old, current := begin(t, client, "git-upload-pack "+plain, "0"), begin(t, client, "git-upload-pack "+plain, "2")
		old.send(wantPack("0", commit))
		current.send(wantPack("2", commit))
		push := begin(t, client, "git-receive-pack "+plain, "0")
		push.send(createBranch(commit) + halfAPack)
		// The two that have asked for their packs hold no process, though they read no further.
		for _, x := range []*exchange{old, current} {
			must(io.ReadFull(x.out, make([]byte, 100_000)))(t)
		}
		s.awaitMetric(gitProcesses, 1)
		testbed.Eventually(t, "the pack is arriving", func() bool { return s.spooled() == 1 })

		if wholeConnection {
			check(t, client.Close())
		}
		for _, x := range []*exchange{waiting, old, current, push} {
			_ = x.Close()
		}
		s.awaitMetric(gitProcesses, 0)
		testbed.Eventually(t, "the pack is gone", func() bool { return s.spooled() == 0 })
		_ = client.Close()
	}
	s.awaitMetric(connections, 0)
	testbed.Eventually(t, "the goroutines have ended", func() bool { return s.metric("go_goroutines") <= goroutines })
	if log := s.Log(); strings.Contains(log, "level=ERROR") {
		t.Errorf("a hang-up is logged as the server's fault:\n%s", log)
	}
}
