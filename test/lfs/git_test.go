package lfs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestGitLFS(t *testing.T) {
	onBothStores(t, testbed.Options{Flags: []string{"--max-lfs-size", "20MiB"}}, func(t *testing.T, s site) {
		for name, test := range map[string]func(*testing.T, project){
			"round-trip": roundTrip, "resume": resume, "read-token": readToken, "locks": locks,
			"too-large": tooLarge, "damaged": damagedObject, "missing": missingObject,
		} {
			t.Run(name, func(t *testing.T) { test(t, s.in(t).project("acme/"+name, gitshelf.KindPlain)) })
		}
		t.Run("shelf", func(t *testing.T) {
			p, content := s.in(t).project("acme/shelf", gitshelf.KindShelf), noise(6<<20)
			p.publish(t, "memory/model.dat", content)
			expectFile(t, p.clone(t, p.reader), "memory/model.dat", content)
		})
	})
}

func roundTrip(t *testing.T, p project) {
	files := map[string]string{"empty.dat": "", "small.dat": "small", "two parts.dat": noise(17 << 20)}
	author := p.clone(t, p.writer)
	for path, content := range files {
		author.Write(path, content)
	}
	author.Commit("Add large files")
	for line := range strings.Lines(author.Git("push", "--quiet", "origin", "HEAD:main")) {
		if !strings.HasPrefix(line, "Uploading LFS objects") {
			t.Errorf("the push said %q", line)
		}
	}
	other := p.clone(t, p.reader)
	for path, content := range files {
		expectFile(t, other, path, content)
	}
	author.Save("small.dat", "changed")
	author.Git("push", "origin", "HEAD:main")
	other.Git("pull")
	expectFile(t, other, "small.dat", "changed")
	if keys := p.site.stored(t, p); len(keys) != 3 {
		t.Errorf("the store holds %q, want three objects", keys)
	}
}

func resume(t *testing.T, p project) {
	content := noise(1 << 20)
	p.publish(t, "a.dat", content)
	r := p.repo(t, p.reader)
	r.Env = append(r.Env, "GIT_LFS_SKIP_SMUDGE=1", "GIT_TRACE=1")
	r.Git("clone", p.site.CloneURL(p.Name), ".")
	r.Write(".git/lfs/incomplete/"+oidOf(content)+".part", content[:300_000])
	if trace := r.Git("lfs", "pull"); !strings.Contains(trace, "server accepted resume download request") {
		t.Errorf("the download did not resume:\n%s", trace)
	}
	expectFile(t, r, "a.dat", content)
}

func readToken(t *testing.T, p project) {
	r := p.publish(t, "a.dat", "first")
	r.SetToken(p.reader)
	r.Save("a.dat", "second")
	if output := r.Refused("fix: get a token that may write", "lfs", "push", "origin", "main"); strings.Contains(strings.ToLower(output), "lock") {
		t.Errorf("the refusal speaks of locks:\n%s", output)
	}
	r.SetToken(p.writer)
	r.Git("push", "origin", "main")
}

func locks(t *testing.T, p project) {
	p.publish(t, "a.dat", "content").Refused("does not lock files", "lfs", "lock", "a.dat")
	r := p.clone(t, p.reader)
	if output := r.Git("lfs", "locks") + r.Git("lfs", "push", "origin", "main"); output != "" {
		t.Errorf("a read token was told %q", output)
	}
}

func tooLarge(t *testing.T, p project) {
	r := p.clone(t, p.writer)
	r.Save("a.dat", strings.Repeat("x", 20<<20+1))
	r.Refused("--max-lfs-size", "push", "origin", "HEAD:main")
}

func damagedObject(t *testing.T, p project) {
	r, oid := p.clone(t, p.writer), oidOf("original")
	r.Git("config", "lfs.transfer.maxRetries", "1")
	r.Save("a.dat", "original")
	r.Write(filepath.Join(".git/lfs/objects", oid[:2], oid[2:4], oid), "damaged!")
	r.Refused("git lfs fsck", "push", "origin", "HEAD:main")
	if keys := p.site.stored(t, p); len(keys) > 0 {
		t.Errorf("the store holds %q", keys)
	}

	r.Refused(oid, "lfs", "fsck")
	r.Git("add", "--renormalize", ".")
	r.Git("push", "origin", "HEAD:main")
	expectFile(t, p.clone(t, p.reader), "a.dat", "original")
}

func missingObject(t *testing.T, p project) {
	author, oid := p.clone(t, p.writer), oidOf("late")
	author.Save("a.dat", "late")
	author.Git("push", "--no-verify", "origin", "HEAD:main")
	p.repo(t, p.reader).Refused("git lfs push --object-id origin "+oid, "clone", p.site.CloneURL(p.Name), ".")
	author.Git("lfs", "push", "--object-id", "origin", oid)
	expectFile(t, p.clone(t, p.reader), "a.dat", "late")
}

func TestGitLFS_manyFilesStayUnderTheRate(t *testing.T) {
	const files = 250
	s := onFolder(t, testbed.Options{Flags: []string{"--token-rate", "1", "--token-burst", "30"}})
	p := s.project("acme/app", gitshelf.KindPlain)
	author := p.clone(t, p.writer)
	for i := range files {
		author.Write(fmt.Sprint(i, ".dat"), fmt.Sprint("file ", i))
	}
	author.Commit("Add many files")
	author.Git("push", "origin", "HEAD:main")
	other := p.clone(t, p.reader)
	for i := range files {
		expectFile(t, other, fmt.Sprint(i, ".dat"), fmt.Sprint("file ", i))
	}
	if strings.Contains(s.Log(), "status=429") {
		t.Error("a request was throttled")
	}
}

// front returns a proxy to the server that shows each request to watch.
func front(t *testing.T, s site, watch func(*httputil.ProxyRequest)) string {
	upstream, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(upstream)
		watch(r)
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// through returns the project as a client knows it that has only this address.
func (p project) through(address string) project {
	server := *p.site.Server
	server.URL = address
	p.site.Server = &server
	return p
}

func TestGitLFS_otherAddresses(t *testing.T) {
	s := onFolder(t, testbed.Options{})
	var transfers atomic.Int32
	count := func(r *httputil.ProxyRequest) {
		if strings.Contains(r.In.URL.Path, oidOf("content")) {
			transfers.Add(1)
		}
	}
	public := front(t, s, func(r *httputil.ProxyRequest) {
		count(r)
		r.Out.URL.Path = strings.TrimPrefix(r.Out.URL.Path, "/git")
		r.Out.Header.Set("X-Forwarded-For", "127.0.0.1")
	}) + "/git"
	internal := front(t, s, func(r *httputil.ProxyRequest) {
		count(r)
		r.Out.Host = r.In.Host
	})
	s.Flags = []string{"--public-url", public}
	s.Restart()
	for name, address := range map[string]string{"public": public, "internal": internal} {
		transfers.Store(0)
		p := s.project("acme/"+name, gitshelf.KindPlain).through(address)
		p.publish(t, "a.dat", "content")
		expectFile(t, p.clone(t, p.reader), "a.dat", "content")
		if transfers.Load() < 2 {
			t.Errorf("the %s address saw %d transfers", name, transfers.Load())
		}
	}
}

func TestGitLFS_tokenRotatesBeforeTheUpload(t *testing.T) {
	s := onFolder(t, testbed.Options{})
	p, content := s.project("acme/app", gitshelf.KindPlain), noise(4<<20)
	old := s.Mint(p.Name, gitshelf.TokenRequest{Demand: "rotates"})
	var tokenFile atomic.Pointer[string]
	rotate := sync.OnceFunc(func() {
		if err := os.WriteFile(*tokenFile.Load(), []byte(p.writer), 0o600); err != nil {
			t.Error(err)
		}
		if err := s.API.RevokeToken(t.Context(), p.Name, old.ID); err != nil {
			t.Error(err)
		}
	})
	r := p.through(front(t, s, func(r *httputil.ProxyRequest) {
		r.SetXForwarded()
		if r.In.Method == http.MethodPut {
			rotate()
		}
	})).clone(t, old.Token)
	tokenFile.Store(new(filepath.Join(r.Home, "token")))
	r.Save("a.dat", content)
	r.Git("lfs", "push", "origin", "main")
	if answer := p.send(t, old.Token, http.MethodGet, p.href(content), ""); answer.status != http.StatusUnauthorized {
		t.Errorf("the old token still gets %d", answer.status)
	}
	if answer := p.send(t, p.reader, http.MethodGet, p.href(content), ""); answer.body != content {
		t.Errorf("the object gave %d", answer.status)
	}
}
