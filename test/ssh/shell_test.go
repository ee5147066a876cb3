package ssh_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/agent"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestShell_isRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	u := s.newUser(gitshelf.AccessAdmin)
	if got := u.ssh(nil); got.status != 0 || !strings.Contains(got.stdout, "you are "+u.Name) {
		t.Errorf("a bare ssh gave %+v", got)
	}

	file := filepath.Join(t.TempDir(), "made")
	u.ssh(nil, "touch", file).refused(t, "gives no shell", "fix: ")
	u.ssh(nil, "git-upload-pack acme/app; touch", file).refused(t, "fix: ")
	u.ssh([]string{"-oSetEnv=GIT_TRACE=" + file}, "git-upload-pack", shelf)
	if _, err := os.Stat(file); err == nil {
		t.Error("a command or a variable took effect")
	}
	u.ssh([]string{"-s"}, "sftp").refused(t, "subsystem request failed")
	contains(t, u.ssh([]string{"-tt"}).stderr, "PTY allocation request failed")
	u.repo().Refused("git archive in the clone", "archive", "--remote="+s.url(shelf), "main")
}

func TestForwarding_isRefused(t *testing.T) {
	t.Parallel()
	u := start(t).newUser(gitshelf.AccessAdmin)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = listener.Close() }()
	own := listener.Addr().String()

	u.ssh([]string{"-oLogLevel=INFO", "-W", own}).refused(t, "open failed: unknown channel type")
	u.ssh([]string{"-N", "-oExitOnForwardFailure=yes", "-R", "127.0.0.1:0:" + own}).refused(t, "remote port forwarding failed")
	if agent.RequestAgentForwarding(must(u.dial().NewSession())(t)) == nil {
		t.Error("the server agreed to agent forwarding")
	}
}

func TestCommands_areLoggedAndCounted(t *testing.T) {
	t.Parallel()
	s := start(t)
	u := s.newUser(gitshelf.AccessRead)
	u.clone(shelf)
	u.ssh(nil, "git-receive-pack", shelf).refused(t)
	u.ssh(nil, "git-upload-pack", "acme/"+testbed.AdminToken).refused(t)
	u.ssh(nil, testbed.AdminToken).refused(t)

	s.awaitMetric(`gitshelf_ssh_commands_total{command="git-upload-pack",result="ok"}`, 1)
	s.awaitMetric(`gitshelf_ssh_commands_total{command="git-receive-pack",result="forbidden"}`, 1)
	s.awaitMetric(`gitshelf_ssh_handshakes_total{result="ok"}`, 4)
	log := s.Log()
	contains(t, log, "command=git-upload-pack result=ok", "project="+shelf, "person="+u.ID, "token_id="+u.key.ID)
	if strings.Count(log, `msg="ssh command"`) != 4 || strings.Contains(log, testbed.AdminToken) || strings.Contains(log, "level=ERROR") {
		t.Errorf("want one line for each command, no token and no error:\n%s", log)
	}
}

func TestFlags(t *testing.T) {
	t.Parallel()
	sshURL := func(flags ...string) string {
		return testbed.Start(t, testbed.Options{Flags: flags}).Create(shelf, gitshelf.KindShelf).SSHURL
	}
	if got := sshURL(); got != "" {
		t.Errorf("without --ssh-listen the URL is %q", got)
	}
	contains(t, sshURL("--ssh-listen", "127.0.0.1:0", "--ssh-url", "ssh://git@git.example.com/"), "ssh://git@git.example.com/acme/app.git")
	contains(t, sshURL("--ssh-listen", "127.0.0.1:0", "--public-url", "https://git.example.com:8443"), "ssh://git@git.example.com:")

	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = taken.Close() }()
	r := testbed.NewRepo(t)
	for want, flags := range map[string][]string{
		"is in use":         {"--ssh-listen", taken.Addr().String()},
		"give HOST:PORT":    {"--ssh-listen", "2222"},
		"pass --ssh-listen": {"--ssh-url", "ssh://git@git.example.com"},
		"plain ssh URL":     {"--ssh-listen", "127.0.0.1:0", "--ssh-url", "ssh://git:hunter2@git.example.com"},
	} {
		output, err := r.Command("gitshelf", append([]string{"serve", "--data", "data", "--listen", "127.0.0.1:0"}, flags...)...).CombinedOutput()
		if err == nil || strings.Contains(string(output), "hunter2") {
			t.Errorf("%v gave %v: %s", flags, err, output)
		}
		contains(t, string(output), want, "fix: ")
	}
}
