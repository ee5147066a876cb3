package forge

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func remoteOf(t *testing.T, host *forgetest.Forge, address string) Remote {
	url, err := repourl.Parse(address)
	must(t, err)
	return Remote{URL: url, CAFile: host.CAFile, Credential: Credential{Password: host.ReadToken, Identity: host.ReadKey.Private, KnownHosts: host.KnownHosts}}
}

var list = Command{Args: []string{"ls-remote", Name}}

func wantFailure(t *testing.T, r Remote, denied bool, parts ...string) (location string) {
	t.Helper()
	err := r.Run(t.Context(), list)
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Denied != denied {
		t.Fatalf("got %#v", err)
	}
	for _, part := range parts {
		if !strings.Contains(failure.Error(), part) {
			t.Errorf("%q lacks %q", failure, part)
		}
	}
	return failure.Location
}

func TestRun_https(t *testing.T) {
	host := forgetest.Start(t)
	repo := host.Repo("acme/app")
	r := remoteOf(t, host, strings.Replace(repo.URL, "//", "//someone@", 1))
	if refs, err := r.Output(t.Context(), list); err != nil || !bytes.Contains(refs, []byte(repo.Ref("main"))) {
		t.Errorf("got %q, %v", refs, err)
	}
	r.Credential.Password = "wrong"
	wantFailure(t, r, true, "Authentication failed")
	r.Credential.Password = "two\nlines"
	wantFailure(t, r, true, "line break")
	r.Credential.Password = ""
	wantFailure(t, r, true, "credential entry")
	repo.SetAnonymous(true)
	must(t, r.Run(t.Context(), list))

	r.CAFile = ""
	t.Setenv(caVariable, filepath.Join(t.TempDir(), "absent"))
	wantFailure(t, r, false, "no certificate can be read")
	t.Setenv(caVariable, "")
	wantFailure(t, r, false, "point "+caVariable)
	t.Setenv(caVariable, host.CAFile)
	must(t, r.Run(t.Context(), list))

	// A private authority is added to the system's, for which this forge's stands.
	t.Setenv(caVariable, forgetest.Start(t).CAFile)
	t.Setenv("SSL_CERT_FILE", host.CAFile)
	must(t, r.Run(t.Context(), list))
	t.Setenv("SSL_CERT_FILE", "")
	var err error
	r.Credential.CA, err = os.ReadFile(host.CAFile)
	must(t, errors.Join(err, r.Run(t.Context(), list)))
}

func TestRun_ssh(t *testing.T) {
	testbed.Need(t, "ssh")
	t.Parallel()
	host := forgetest.Start(t)
	r := remoteOf(t, host, host.Repo("acme/app").SSHURL)
	good := r.Credential
	must(t, r.Run(t.Context(), list))

	r.Credential.KnownHosts = nil
	wantFailure(t, r, false, "no known_hosts")
	name, _, _ := bytes.Cut(host.KnownHosts, []byte(" "))
	r.Credential.KnownHosts = fmt.Appendf(nil, "%s %s", name, forgetest.NewKey(t).Public)
	wantFailure(t, r, false, "Host key verification failed", "ssh-keyscan")
	r.Credential = Credential{KnownHosts: good.KnownHosts}
	wantFailure(t, r, true, "needs a key")
	r.Credential.Identity = forgetest.NewKey(t).Private
	wantFailure(t, r, true, "Permission denied")

	key, err := ssh.ParseRawPrivateKey(good.Identity)
	must(t, err)
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("passphrase"))
	must(t, err)
	r.Credential.Identity = pem.EncodeToMemory(locked)
	wantFailure(t, r, true, "passphrase")
	r.Credential.Password = "passphrase"
	must(t, r.Run(t.Context(), list))
}

func TestRun_reportsARedirectAndDoesNotFollow(t *testing.T) {
	t.Parallel()
	host := forgetest.Start(t)
	old, moved := host.Repo("acme/old"), host.Repo("acme/new")
	old.RedirectTo(moved.URL)
	location := wantFailure(t, remoteOf(t, host, old.URL), false, moved.URL)
	if moved.Requests() > 0 {
		t.Error("the redirect was followed")
	}
	must(t, remoteOf(t, host, location).Run(t.Context(), list))
}

func TestRun_stall(t *testing.T) {
	t.Parallel()
	host := forgetest.Start(t)
	repo := host.Repo("acme/app")
	defer repo.Hold()()
	r := remoteOf(t, host, repo.URL)
	r.Stall = 300 * time.Millisecond
	wantFailure(t, r, false, "sent nothing for 300ms")
}

func TestRun_localRepositoryOfAnotherUser(t *testing.T) {
	host := forgetest.Start(t)
	r := remoteOf(t, host, host.Repo("acme/app").Dir)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	foreign := Command{Args: list.Args, Env: []string{"GIT_TEST_ASSUME_DIFFERENT_OWNER=1"}}
	err := r.Run(t.Context(), foreign)
	if err == nil {
		t.Skip("this git fetches from any user's repository")
	}
	_, fix, _ := strings.Cut(err.Error(), "run: ")
	must(t, exec.Command("sh", "-c", fix).Run())
	must(t, r.Run(t.Context(), foreign))
}
