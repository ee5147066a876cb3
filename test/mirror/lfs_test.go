package mirror

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func oidOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// commitPointer commits a large file's pointer, without needing git-lfs.
func (w *world) commitPointer(path, content string) {
	w.clone.Write(".gitattributes", "*.bin filter=lfs -text\n")
	w.clone.Save(path, fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oidOf(content), len(content)))
}

func (w *world) commitLarge(path, content string) {
	w.commitPointer(path, content)
	url := fmt.Sprintf("%s/info/lfs/objects/%s/%d", w.CloneURL(app), oidOf(content), len(content))
	request := expect.Must(http.NewRequestWithContext(w.t.Context(), http.MethodPut, url, strings.NewReader(content)))
	request.SetBasicAuth("admin", testbed.AdminToken)
	response, err := http.DefaultClient.Do(request)
	expect.NoError(w.t, err)
	expect.NoError(w.t, response.Body.Close())
	expect.Equal(w.t, "the upload", response.StatusCode, http.StatusOK)
}

func TestMirror_largeFilesGoBeforeTheirRefs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	f.fail("/git-receive-pack", func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		expect.Equal(w.t, "the objects when the ref arrives", f.object(oidOf("older"))+" "+f.object(oidOf("newer")), "older newer")
		next.ServeHTTP(rw, r)
	})
	w.commitLarge("a.bin", "older")
	w.commitLarge("a.bin", "newer")
	w.commitPointer("sample.txt", "only looks like one")
	w.clone.Git("push", "--quiet", "origin", "HEAD:main")
	w.synced()
	f.matches()
}

func TestMirror_remoteWithoutLFSIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f, before := w.newForge(), w.ref(main)
	w.mirrorTo(f)
	f.answer("/batch", http.StatusNotFound, "")
	w.commitLarge("a.bin", "bytes")
	w.clone.Git("push", "--quiet", "origin", "HEAD:main", "HEAD~:refs/heads/small")
	w.failing("lfs")
	expect.Equal(w.t, "the ref that needs LFS, and one that does not", f.ref(main)+f.ref("refs/heads/small"), before+before)
	fix := w.item(gitshelf.AttentionMirrorFailed, "does not take Git LFS").Fix
	f.mend()
	w.follow(fix, 0, "")
	w.recovered()
}

func TestMirror_refWaitsForBytesThatComeLate(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git-lfs")
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	w.clone.Shell("git lfs install --local", "git lfs track '*.bin'")
	w.clone.Save("a.bin", "bytes")
	w.clone.Git("push", "--quiet", "--no-verify", "origin", "HEAD:main")
	w.failing("lfs-missing")
	w.follow(w.item(gitshelf.AttentionMirrorFailed, "a.bin").Fix, 0, "")
	w.recovered()
	expect.Equal(w.t, "the object", f.object(oidOf("bytes")), "bytes")
}

func TestMirror_lfsLinksAreNotTrusted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	seen := make(chan string, 100)
	record := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get("Authorization") })
	plain, storage := httptest.NewServer(record), httptest.NewTLSServer(record)
	defer plain.Close()
	defer storage.Close()
	linkTo := func(base string) {
		f.fail("/batch", func(rw http.ResponseWriter, r *http.Request, _ http.Handler) { f.batch(rw, r, base) })
	}

	linkTo(plain.URL)
	w.commitLarge("a.bin", "bytes")
	w.clone.Git("push", "--quiet", "origin", "HEAD:main")
	expect.Contains(w.t, w.sync().LastError, "not https")
	expect.Equal(w.t, "requests without TLS", len(seen), 0)
	linkTo(storage.URL)
	w.recovered()
	expect.Equal(w.t, "the credential that another host got", <-seen, "")
}
