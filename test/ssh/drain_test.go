package ssh_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestDrain_finishesCommandsInFlight(t *testing.T) {
	t.Parallel()
	s := start(t, "--drain-timeout", "1h")
	u := s.newUser(gitshelf.AccessWrite)
	r := u.clone(shelf)
	commit := r.Save("memory/late.md", "# Late\n")
	r.Write(".git/hooks/pre-push", "#!/bin/sh\ntouch ../waiting\nwhile test -e ../waiting; do sleep 0.05; done\n")
	r.Shell("chmod +x .git/hooks/pre-push")
	push, waiting := r.Command("git", "push"), filepath.Join(r.Home, "waiting")
	var output strings.Builder
	push.Stderr = &output
	check(t, push.Start())
	testbed.Eventually(t, "the push has begun", func() bool { _, err := os.Stat(waiting); return err == nil })
	idle, busy := u.dial(), u.dial()
	fetch := begin(t, busy, "git-upload-pack "+shelf, "2")

	check(t, syscall.Kill(s.PID(), syscall.SIGTERM))
	_ = idle.Wait()
	if socket, err := net.Dial("tcp", s.address.Host); err == nil {
		_ = socket.Close()
		t.Error("the server still accepts connections")
	}
	refusal, _ := must(busy.NewSession())(t).CombinedOutput("git-upload-pack " + shelf)
	contains(t, string(refusal), "the server is stopping")
	fetch.send(listRefs + "0000")
	contains(t, fetch.readSection(), "refs/heads/main")
	check(t, fetch.Wait())
	check(t, os.Remove(waiting))
	if err := push.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &output)
	}

	pid := s.PID()
	testbed.Eventually(t, "the server exits", func() bool { return syscall.Kill(pid, 0) != nil })
	s.Restart()
	s.landed(commit)
}

func TestDrain_cancelsWhatOutlastsIt(t *testing.T) {
	t.Parallel()
	s := start(t, "--drain-timeout", "100ms", "--stall-timeout", "1h")
	fetch := begin(t, s.newUser(gitshelf.AccessRead).dial(), "git-upload-pack "+shelf, "0")
	s.Stop()
	fetch.refused()
	contains(t, s.Log(), "outlasted --drain-timeout", "command=git-upload-pack result=cancelled")
}
