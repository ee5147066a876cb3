package forge

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf/internal/forgetest"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repourl"
	"github.com/gitshelf/gitshelf/test/testbed"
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

func wantFailure(t *testing.T, r Remote, denied bool, parts ...string) *Error {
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
	return failure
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
	failure := wantFailure(t, remoteOf(t, host, old.URL), false, moved.URL)
	if moved.Requests() > 0 {
		t.Error("the redirect was followed")
	}
	must(t, remoteOf(t, host, failure.Location).Run(t.Context(), list))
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

func TestRun_credentialIsForOneHostAndProtocol(t *testing.T) {
	t.Parallel()
	host, other := forgetest.Start(t), forgetest.Start(t)
	repo := host.Repo("acme/app")
	r := remoteOf(t, host, repo.URL)
	for url, answered := range map[string]bool{host.URL: true, other.URL: false, "http://" + host.Host: false} {
		output, _ := r.Output(t.Context(), Command{Args: []string{"credential", "fill"}, Stdin: strings.NewReader("url=" + url + "\n")})
		if bytes.Contains(output, []byte("password="+hidden)) != answered {
			t.Errorf("for %s git got %q", url, output)
		}
	}
	err := r.Run(t.Context(), Command{Args: []string{"ls-remote", repo.Dir}})
	if !strings.Contains(fmt.Sprint(err), "transport 'file' not allowed") {
		t.Errorf("another protocol gave %v", err)
	}
}

func TestRun_secretIsInNoProcessOrFile(t *testing.T) {
	testbed.Need(t, "ssh")
	temp, err := os.MkdirTemp("/tmp", "forge")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(temp)) }) // which fails if anything is left
	host := forgetest.Start(t)
	repo := host.Repo("acme/app")
	t.Setenv("TMPDIR", temp)
	release, done := repo.Hold(), make(chan error)
	for _, url := range []string{repo.URL, repo.SSHURL} {
		r := remoteOf(t, host, url)
		go func() { done <- r.Run(t.Context(), list) }()
	}
	testbed.Eventually(t, "both are under way", func() bool { return repo.Waiting() == 2 })

	files := descendantFiles()
	_ = filepath.WalkDir(temp, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path)
		}
		return nil
	})
	var all []byte
	for _, file := range files {
		content, _ := os.ReadFile(file)
		all = append(all, content...)
	}
	keyLine := bytes.Split(host.ReadKey.Private, []byte("\n"))[3]
	if !bytes.Contains(all, bytes.TrimSpace(host.KnownHosts)) || bytes.Contains(all, []byte(host.ReadToken)) || bytes.Contains(all, keyLine) {
		t.Error("the search found a secret, or not even the host's key")
	}
	release()
	must(t, errors.Join(<-done, <-done))
}

// descendantFiles lists the arguments and variables of this test's processes, on Linux.
func descendantFiles() (files []string) {
	for queue := []string{"self"}; len(queue) > 0; queue = queue[1:] {
		files = append(files, "/proc/"+queue[0]+"/cmdline", "/proc/"+queue[0]+"/environ")
		lists, _ := filepath.Glob("/proc/" + queue[0] + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			queue = append(queue, strings.Fields(string(children))...)
		}
	}
	return files
}

func TestRun_usesTheProxyAndRedactsWhatTheRemoteSays(t *testing.T) {
	host := forgetest.Start(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, ok := request.BasicAuth(); ok {
			http.Error(w, "bad token "+password+" in "+request.Header.Get("Authorization")+"\x1b[2J", http.StatusForbidden)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer proxy.Close()
	t.Setenv("http_proxy", proxy.URL)
	t.Setenv("no_proxy", "")
	t.Setenv("NO_PROXY", "")
	wantFailure(t, remoteOf(t, host, "http://"+host.Host+"/acme/app"), true, "bad token *** in Basic *** [2J")
}

func TestRedactor_secretSplitBetweenWrites(t *testing.T) {
	var out strings.Builder
	redactor := Remote{Credential: Credential{Username: "u", Password: "open sesame"}}.newRedactor(func() {}, &out)
	text := "a open sesame\r" + base64.StdEncoding.EncodeToString([]byte("u:open sesame")) + " http://p:q@proxy https://store/o?sig=1\nopen+sesame"
	for _, b := range []byte(text) {
		_, _ = redactor.Write([]byte{b})
	}
	must(t, redactor.flush())
	if want := "a ***\r*** http://p:***@proxy https://store/o?***\n***"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestRun_lfsconfigSteersNothing(t *testing.T) {
	testbed.Need(t, "git-lfs")
	t.Parallel()
	host := forgetest.Start(t)
	repo, decoy := host.Repo("acme/app"), host.Repo("acme/decoy")
	endpoint := decoy.URL + "/info/lfs"
	repo.Commit("main", forgetest.Files{".lfsconfig": fmt.Sprintf("[lfs]\nurl = %s\npushurl = %[1]s\nfetchexclude = *\n[remote %q]\nlfsurl = %[1]s\n", endpoint, Name)})
	repo.CommitLFS("main", "a.bin", "bytes")
	r, dir := remoteOf(t, host, repo.URL), t.TempDir()
	r.Credential.Password = host.WriteToken
	must(t, git.Process{Args: []string{"clone", "--bare", repo.Dir, dir}}.Run(t.Context()))
	must(t, r.Run(t.Context(), Command{GitDir: dir, Args: []string{"lfs", "fetch", Name, "main"}}))
	must(t, r.Run(t.Context(), Command{GitDir: dir, Args: []string{"lfs", "push", "--all", Name, "main"}}))
	if objects, _ := filepath.Glob(filepath.Join(dir, "lfs/objects/*/*/*")); len(objects) != 1 || decoy.Requests() > 0 {
		t.Errorf("fetched %q, and asked the decoy %d times", objects, decoy.Requests())
	}
}
