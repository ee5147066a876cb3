package forge

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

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
	must(t, git.Command{Args: []string{"clone", "--bare", repo.Dir, dir}}.Run(t.Context()))
	must(t, r.Run(t.Context(), Command{GitDir: dir, Args: []string{"lfs", "fetch", Name, "main"}}))
	must(t, r.Run(t.Context(), Command{GitDir: dir, Args: []string{"lfs", "push", "--all", Name, "main"}}))
	if objects, _ := filepath.Glob(filepath.Join(dir, "lfs/objects/*/*/*")); len(objects) != 1 || decoy.Requests() > 0 {
		t.Errorf("fetched %q, and asked the decoy %d times", objects, decoy.Requests())
	}
}

func TestRun_lfsRedirectTakesNoToken(t *testing.T) {
	testbed.Need(t, "git-lfs")
	t.Parallel()
	var withToken atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "" {
			withToken.Add(1)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/objects/batch", http.StatusTemporaryRedirect))
	defer moved.Close()
	host := forgetest.Start(t)
	repo := host.Repo("acme/app")
	repo.CommitLFS("main", "a.bin", "bytes")
	err := remoteOf(t, host, moved.URL+"/acme/app").Run(t.Context(), Command{GitDir: repo.Dir, Args: []string{"lfs", "fetch", Name, "main"}})
	if !strings.Contains(fmt.Sprint(err), "credentials for "+elsewhere.URL) || withToken.Load() > 0 {
		t.Errorf("got %v; the other host got the token %d times", err, withToken.Load())
	}
}

func TestRun_bearerToken(t *testing.T) {
	t.Parallel()
	var sent atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		sent.Store(request.Header.Get("Authorization"))
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	url, err := repourl.Parse(server.URL + "/acme/app")
	must(t, err)
	secret := rand.Text()
	wantFailure(t, Remote{URL: url, Credential: Credential{BearerToken: secret}}, true)
	want := "Bearer " + secret
	if (git.Command{Args: []string{"credential", "capability"}}).Run(t.Context()) != nil {
		want = "Basic " + base64.StdEncoding.EncodeToString([]byte(tokenUser+":"+secret))
	}
	if sent.Load() != want {
		t.Errorf("git sent %q, want %q", sent.Load(), want)
	}
}
