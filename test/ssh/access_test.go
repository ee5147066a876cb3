package ssh_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestAccess_refusalsAreThoseOfHTTP(t *testing.T) {
	t.Parallel()
	s := start(t)
	reader, outsider := s.newUser(gitshelf.AccessRead), s.newUser("")
	for _, c := range []struct {
		who              *user
		service, project string
	}{
		{reader, "git-receive-pack", shelf},
		{reader, "git-upload-pack", "acme/absent"},
		{outsider, "git-upload-pack", shelf},
		{outsider, "git-receive-pack", shelf},
	} {
		token := call[gitshelf.IssuedToken](s, http.MethodPost, c.who.path()+"/tokens", &wire.SecretRequest{})
		_, overHTTP := s.send(http.MethodGet, s.CloneURL(c.project)+"/info/refs?service="+c.service, "Bearer "+token.Token, "text/plain", nil)
		c.who.ssh(nil, c.service, c.project).refused(t, string(overHTTP), "\nfix: ")
	}

	outsider.repo().Refused("fix: ", "clone", s.url(shelf), ".")
	r := reader.clone(shelf)
	commit := r.Save("memory/note.md", "# Note\n")
	r.Refused("fix: ", "push")
	reader.grant(gitshelf.AccessWrite)
	r.Git("push")
	s.landed(commit)
}

func TestAccess_unknownKey(t *testing.T) {
	t.Parallel()
	s := start(t)
	stranger := s.newStranger()
	stranger.ssh(nil).refused(t, "Permission denied (publickey).")
	s.awaitMetric(`gitshelf_ssh_handshakes_total{result="unknown_key"}`, 1)
	fingerprint := strings.Fields(stranger.repo().Shell("ssh-keygen -lf " + stranger.keyFile))[1]
	testbed.Eventually(t, "the key is logged", func() bool { return strings.Contains(s.Log(), fingerprint) })
}

func TestAccess_keyTypes(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, flags := range [][]string{{"-t", "ecdsa"}, {"-t", "rsa", "-b", "3072"}} {
		u := s.newUser("", flags...)
		contains(t, u.ssh(nil).stdout, u.Name+" <"+u.Email+">", u.key.Fingerprint)
		if keys := call[wire.KeyList, struct{}](s, http.MethodGet, u.path()+"/keys", nil).Keys; keys[0].LastUsedAt.IsZero() {
			t.Errorf("the use of %+v was not noted", keys[0])
		}
	}
}

func TestAccess_callerIsTheKeyThatSigned(t *testing.T) {
	t.Parallel()
	s := start(t)
	u, colleague := s.newUser(""), s.newUser(gitshelf.AccessAdmin)
	check(t, os.Remove(colleague.keyFile)) // ssh offers the public half, and cannot sign
	flags := []string{"-i", colleague.keyFile}
	for range 10 {
		flags = append(flags, "-i", s.newStranger().keyFile)
	}
	contains(t, u.ssh(flags).stdout, u.Email)
	colleague.ssh(nil).refused(t, "Permission denied")
	if keys := call[wire.KeyList, struct{}](s, http.MethodGet, colleague.path()+"/keys", nil).Keys; !keys[0].LastUsedAt.IsZero() {
		t.Error("a key that was only offered counts as used")
	}
}

func TestAccess_endsOnAnOpenConnection(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]func(*user) string{
		"key":        func(u *user) string { return u.path() + "/keys/" + u.key.ID },
		"person":     (*user).path,
		"membership": func(u *user) string { return "/orgs/acme/members?person=" + u.ID },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			u := s.newUser(gitshelf.AccessWrite)
			tip := u.clone(shelf).Git("rev-parse", "HEAD")
			shared, client := u.multiplex(), u.dial()
			contains(t, u.ssh(shared, "git-upload-pack", shelf).stdout, tip)
			fetch, push := begin(t, client, "git-upload-pack "+shelf, "2"), begin(t, client, "git-receive-pack "+shelf, "0")

			s.remove(path(u))
			testbed.Eventually(t, "access ends", func() bool { return u.ssh(shared, "git-upload-pack", shelf).status != 0 })
			u.ssh(shared, "git-upload-pack", shelf).refused(t, "gitshelf: ", "fix: ")
			u.ssh(nil, "git-upload-pack", shelf).refused(t)
			fetch.send(listRefs)
			fetch.refused("fix: ")
			push.send(createBranch(tip))
			check(t, push.in.Close())
			contains(t, push.readSection(), "ng refs/heads/new")
		})
	}
}

func TestHostKey_persists(t *testing.T) {
	t.Parallel()
	s := start(t)
	u := s.newUser(gitshelf.AccessRead)
	r := u.clone(shelf)
	known := strings.Fields(r.Shell("ssh-keygen -lf " + u.knownHosts))[1]
	contains(t, s.Log(), "host_key="+known, "host key "+known)

	strict := []string{"-oStrictHostKeyChecking=yes"}
	s.Restart()
	contains(t, u.ssh(strict).stdout, u.Email)
	s.Kill()
	check(t, os.RemoveAll(filepath.Join(s.DataDir, "repos")))
	s.Restart()
	contains(t, u.ssh(strict, "git-upload-pack", shelf).stdout, r.Git("rev-parse", "HEAD"))

	if other := start(t); strings.Contains(other.Log(), known) {
		t.Error("two servers have one host key")
	}
}
