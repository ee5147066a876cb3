// Package outage_test takes a server's storage away, and brings it back.
package outage_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// site is a server in this process, and the home folder of its one user.
type site struct {
	*testbed.Server
	t            *testing.T
	sshURL, home string
	isReplica    bool
}

func serve(t *testing.T, config gitserver.Config) site {
	web := httptest.NewUnstartedServer(nil)
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	s := site{t: t, sshURL: "ssh://git@" + socket.Addr().String(), home: t.TempDir(), isReplica: config.Database != ""}
	log, err := os.Create(filepath.Join(s.home, "log"))
	expect.NoError(t, err)
	config.AdminToken, config.PublicURL = testbed.AdminToken, "http://"+web.Listener.Addr().String()
	config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	server, err := gitserver.Open(t.Context(), config)
	expect.NoError(t, err)
	_, err = server.SSHHostKey(t.Context())
	expect.NoError(t, err)
	web.Config.Handler = server.Handler()
	web.Start()
	go func() { _ = server.ServeSSH(socket) }() // A failure fails every push over SSH.
	t.Cleanup(func() {
		expect.NoError(t, server.Close())
		web.Close()
		expect.NoError(t, log.Close())
		if t.Failed() {
			text := s.log()
			t.Logf("the end of the server's log:\n%s", text[max(len(text)-6000, 0):])
		}
	})
	s.Server = testbed.Elsewhere(t, web.URL)
	s.addUser()
	return s
}

func (s site) log() string {
	text, err := os.ReadFile(filepath.Join(s.home, "log"))
	expect.NoError(s.t, err)
	return string(text)
}

func (s site) addUser() {
	key := filepath.Join(s.home, "key")
	expect.NoError(s.t, exec.Command(testbed.Need(s.t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	expect.NoError(s.t, err)
	ctx, person := s.t.Context(), testbed.Person
	if _, err := s.API.Person(ctx, person.Email); err == nil {
		return // through another replica
	}
	account, err := s.API.AddPerson(ctx, gitshelf.AccountRequest{Name: person.Name, Email: person.Email})
	expect.NoError(s.t, err)
	_, err = s.API.SetAdmin(ctx, account.ID, true)
	expect.NoError(s.t, err)
	_, err = s.API.AddKey(ctx, account.ID, "laptop", string(public))
	expect.NoError(s.t, err)
	config := fmt.Sprintf("[user]\nname = %s\nemail = %s\n", person.Name, person.Email)
	expect.NoError(s.t, os.WriteFile(filepath.Join(s.home, "gitconfig"), []byte(config), 0o600))
}

// project is a plain project, with a token and a commit that is yet to be pushed.
type project struct {
	site
	name, token, dir string
}

func (s site) project(name string) project {
	p := project{site: s, name: "acme/" + name, dir: filepath.Join(s.home, name)}
	s.Create(p.name, gitshelf.KindPlain)
	p.token = s.Mint(p.name, gitshelf.TokenRequest{Demand: "work", Person: testbed.Person}).Token
	return p
}

// large is too much for a row of the journal.
func large() []byte {
	content := make([]byte, 300<<10)
	rand.Read(content)
	return content
}

// commit prepares a checkout. Its helper forgets the token at the first 401.
func (p project) commit() {
	expect.NoError(p.t, os.Mkdir(p.dir, 0o700))
	expect.NoError(p.t, os.WriteFile(filepath.Join(p.dir, "large"), large(), 0o600))
	saved := strings.Replace(p.URL, "://", "://agent:"+p.token+"@", 1) + "\n"
	expect.NoError(p.t, os.WriteFile(p.dir+".credentials", []byte(saved), 0o600))
	for _, args := range [][]string{{"init", "--template="}, {"add", "large"}, {"commit", "--message", "Add a file"}} {
		expect.NoError(p.t, p.git(args...))
	}
}

// git returns an error that holds all that git printed.
func (p project) git(args ...string) error {
	command := exec.Command("git", append([]string{"-c", "credential.helper=store --file " + shell.Quote(p.dir+".credentials")}, args...)...)
	command.Dir, command.Env = p.dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + filepath.Join(p.home, "gitconfig"),
		"GIT_SSH_COMMAND=ssh -F none -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=accept-new" +
			" -o UserKnownHostsFile=" + shell.Quote(filepath.Join(p.home, "hosts")) + " -i " + shell.Quote(filepath.Join(p.home, "key")),
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w\n%s", args[0], err, output)
	}
	return nil
}

// answer is an HTTP answer that is no success.
type answer struct {
	status           int
	retryAfter, body string
}

func (a answer) Error() string {
	return fmt.Sprintf("%d, Retry-After %q: %s", a.status, a.retryAfter, a.body)
}

// send makes one request, where the client would repeat it. header is names and values.
func (s site) send(method, path, token, body string, header ...string) error {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	for ; len(header) > 0; header = header[2:] {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	return answer{status: response.StatusCode, retryAfter: response.Header.Get("Retry-After"), body: string(text)}
}

func (s site) ready() error { return s.send(http.MethodGet, "/readyz", "", "") }

func (s site) awaitReady() {
	testbed.Eventually(s.t, "the server is ready", func() bool { return s.ready() == nil })
}

func (p project) lfsPath(content []byte) string {
	return fmt.Sprintf("/%s.git/info/lfs/objects/%x/%d", p.name, sha256.Sum256(content), len(content))
}
