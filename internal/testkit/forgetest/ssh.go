package forgetest

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/gliderlabs/ssh"
	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Key is an SSH key pair, as the two files that ssh-keygen writes.
type Key struct{ Private, Public []byte }

// NewKey makes a key that no forge knows.
func NewKey(t testing.TB) Key {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := gossh.MarshalPrivateKey(private, "")
	must(t, err)
	sshPublic, err := gossh.NewPublicKey(public)
	must(t, err)
	return Key{Private: pem.EncodeToMemory(block), Public: gossh.MarshalAuthorizedKey(sshPublic)}
}

// Authorize adds a deploy key, given as its public half.
func (f *Forge) Authorize(public []byte, write bool) {
	f.t.Helper()
	key, _, _, _, err := gossh.ParseAuthorizedKey(public)
	must(f.t, err)
	granted := readAccess
	if write {
		granted = writeAccess
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keys[string(key.Marshal())] = granted
}

func (f *Forge) accessOf(key ssh.PublicKey) access {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.keys[string(key.Marshal())]
}

func (f *Forge) startSSH(site Site) {
	hostKey, err := gossh.ParsePrivateKey(NewKey(f.t).Private)
	must(f.t, err)
	listener := site.listen(f.t)
	f.SSHHost = listener.Addr().String()
	f.SSHURL = "ssh://git@" + f.SSHHost
	f.KnownHosts = []byte(knownhosts.Line([]string{f.SSHHost}, hostKey.PublicKey()) + "\n")

	server := &ssh.Server{
		HostSigners:      []ssh.Signer{hostKey},
		PublicKeyHandler: func(_ ssh.Context, key ssh.PublicKey) bool { return f.accessOf(key) != noAccess },
		Handler: func(session ssh.Session) {
			if err := f.serveSSH(session); err != nil {
				fmt.Fprintln(session.Stderr(), "ERROR:", err)
				_ = session.Exit(1)
			}
		},
	}
	go func() { _ = server.Serve(listener) }()
	f.t.Cleanup(func() { _, _ = listener.Close(), server.Close() })
}

func (f *Forge) serveSSH(session ssh.Session) error {
	words := session.Command()
	if len(words) < 2 {
		return errors.New("this forge has no shell")
	}
	repo, rest := f.route(words[1])
	if repo == nil || rest != "" {
		return errors.New("repository not found")
	}
	write := words[0] == "git-receive-pack" || words[len(words)-1] == "upload"
	switch {
	case repo.admit(session.Context()).down:
		return errors.New("the forge is down")
	case write && f.accessOf(session.PublicKey()) != writeAccess:
		return errors.New("the key you are authenticating with has been marked as read only")
	}
	switch words[0] {
	case "git-upload-pack":
		repo.countFetch()
		return repo.runService(session, "upload-pack")
	case "git-receive-pack":
		return repo.runService(session, "receive-pack")
	case "git-lfs-authenticate":
		return json.NewEncoder(session).Encode(repo.lfsLink("", write))
	}
	return fmt.Errorf("unknown command %q", words[0])
}

func (r *Repo) runService(session ssh.Session, service string) error {
	command := exec.CommandContext(session.Context(), "git", service, r.Dir)
	command.Env, command.Stdout, command.Stderr = r.env(), session, session.Stderr()
	for _, variable := range session.Environ() {
		if strings.HasPrefix(variable, "GIT_PROTOCOL=") {
			command.Env = append(command.Env, variable)
		}
	}
	// With the session as Stdin, Run would wait for a client that waits for Run.
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, session)
		_ = stdin.Close()
	}()
	return command.Run()
}
