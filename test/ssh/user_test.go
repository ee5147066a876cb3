package ssh_test

import (
	"crypto/rand"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// user is a person with one key and a known_hosts file of their own.
type user struct {
	gitshelf.Account
	key                 gitshelf.PublicKey
	keyFile, knownHosts string
	server              *server
	t                   *testing.T
}

// newUser is a member of the organisation, unless access is empty.
func (s *server) newUser(access gitshelf.Access, keygenFlags ...string) *user {
	s.t.Helper()
	u := s.newStranger(keygenFlags...)
	id := strings.ToLower(rand.Text()[:8])
	u.Account = call[gitshelf.Account](s, http.MethodPost, "/people", &gitshelf.AccountRequest{Name: "Tester " + id, Email: id + "@example.com"})
	public := must(os.ReadFile(u.keyFile + ".pub"))(s.t)
	u.key = call[gitshelf.PublicKey](s, http.MethodPost, u.path()+"/keys", &wire.KeyRequest{Key: string(public)})
	if access != "" {
		u.grant(access)
	}
	return u
}

// newStranger has a key that the server does not know.
func (s *server) newStranger(keygenFlags ...string) *user {
	s.t.Helper()
	dir := s.t.TempDir()
	u := &user{server: s, t: s.t, keyFile: filepath.Join(dir, "key"), knownHosts: filepath.Join(dir, "known_hosts")}
	args := slices.Concat([]string{"-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", u.keyFile}, keygenFlags)
	must(exec.Command(testbed.Need(s.t, "ssh-keygen"), args...).Output())(s.t)
	return u
}

func (u *user) path() string { return "/people/" + u.ID }

func (u *user) grant(access gitshelf.Access) {
	u.t.Helper()
	call[gitshelf.Member](u.server, http.MethodPut, "/orgs/acme/members", &wire.MemberRequest{Person: u.ID, Access: access})
}

// options keep ssh from all of the machine's settings, keys and agent.
func (u *user) options() []string {
	return []string{
		"-F", os.DevNull, "-i", u.keyFile, "-p", u.server.address.Port(), "-oIdentitiesOnly=yes", "-oIdentityAgent=none",
		"-oUserKnownHostsFile=" + u.knownHosts, "-oGlobalKnownHostsFile=" + os.DevNull,
		"-oStrictHostKeyChecking=accept-new", "-oBatchMode=yes", "-oLogLevel=ERROR",
	}
}

// sshCommand puts flags first, since ssh keeps the first value of an option.
func (u *user) sshCommand(flags []string, remote ...string) *exec.Cmd {
	command := exec.CommandContext(u.t.Context(), "ssh", slices.Concat(flags, u.options(), []string{"git@" + u.server.address.Hostname()}, remote)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	return command
}

type result struct {
	stdout, stderr string
	status         int
}

func (u *user) ssh(flags []string, remote ...string) result {
	u.t.Helper()
	var stdout, stderr strings.Builder
	command := u.sshCommand(flags, remote...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		u.t.Fatal(err)
	}
	return result{stdout: stdout.String(), stderr: stderr.String(), status: command.ProcessState.ExitCode()}
}

func (r result) refused(t *testing.T, wants ...string) {
	t.Helper()
	if r.status == 0 || r.stdout != "" {
		t.Errorf("not refused: %+v", r)
	}
	contains(t, r.stderr, wants...)
}

// repo is an empty folder whose git is this user.
func (u *user) repo() *testbed.Repo {
	u.t.Helper()
	r := testbed.NewRepo(u.t)
	command := "ssh"
	for _, option := range u.options() {
		command += " " + shell.Quote(option)
	}
	r.Env = append(r.Env, "GIT_SSH_COMMAND="+command,
		"GIT_AUTHOR_NAME="+u.Name, "GIT_AUTHOR_EMAIL="+u.Email, "GIT_COMMITTER_NAME="+u.Name, "GIT_COMMITTER_EMAIL="+u.Email)
	return r
}

func (u *user) clone(project string, flags ...string) *testbed.Repo {
	u.t.Helper()
	r := u.repo()
	r.Git(slices.Concat([]string{"clone", "--quiet"}, flags, []string{u.server.url(project), "."})...)
	return r
}

// multiplex opens a connection, and returns the flags that send a command
// through it and nowhere else.
func (u *user) multiplex() []string {
	u.t.Helper()
	dir := must(os.MkdirTemp("", "mux"))(u.t) // a socket's path must be short
	socket := filepath.Join(dir, "socket")
	master := u.sshCommand([]string{"-M", "-N", "-S", socket})
	check(u.t, master.Start())
	u.t.Cleanup(func() { _, _ = master.Wait(), os.RemoveAll(dir) })
	testbed.Eventually(u.t, "the connection is open", func() bool { _, err := os.Stat(socket); return err == nil })
	return []string{"-S", socket, "-oPubkeyAuthentication=no"}
}
