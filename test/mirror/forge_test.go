package mirror

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// forge is git http-backend behind a token, with a small LFS server. Anyone may read.
type forge struct {
	// Repo is the bare repository.
	*testbed.Repo
	w          *world
	web        *httptest.Server
	url, token string
	backend    http.Handler
	pushes     atomic.Int32

	mu      sync.Mutex
	accepts func(password string) bool
	// fault, if set, answers in place of next.
	fault   func(w http.ResponseWriter, r *http.Request, next http.Handler)
	objects map[string]string
}

func (w *world) newForge() *forge {
	f := &forge{Repo: testbed.NewRepo(w.t), w: w, token: rand.Text(), objects: map[string]string{}}
	f.Git("init", "--quiet", "--bare")
	f.backend = &cgi.Handler{
		Path: testbed.Need(w.t, "git"), Args: []string{"http-backend"}, Root: "/acme/app.git", Stderr: io.Discard,
		Env: append([]string{"GIT_PROJECT_ROOT=" + f.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=mirror"}, f.Env...),
	}
	f.accept(f.token)
	f.web = httptest.NewTLSServer(f)
	w.t.Cleanup(func() {
		w.Stop() // it may hold a request open
		f.web.Close()
	})
	f.url = f.web.URL + "/acme/app.git"
	return f
}

func (f *forge) accept(token string) {
	f.acceptIf(func(password string) bool { return password == token })
}

func (f *forge) acceptIf(accepts func(password string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.accepts = accepts
}

// fail sets a fault for the requests whose path has that ending.
func (f *forge) fail(ending string, fault func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, ending) {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

func (f *forge) answer(ending string, status int, body string) {
	f.fail(ending, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, body, status) })
}

func (f *forge) mend() {
	f.fail("", func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
}

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	fault, accepts := f.fault, f.accepts
	f.mu.Unlock()
	_, password, _ := r.BasicAuth()
	switch {
	case !strings.Contains(r.RequestURI, "git-upload-pack") && !accepts(password):
		http.Error(w, "bad token \x1b[31m"+password+" in "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	case fault != nil:
		fault(w, r, http.HandlerFunc(f.serve))
	default:
		f.serve(w, r)
	}
}

func (f *forge) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasSuffix(r.URL.Path, "/info/lfs/objects/batch"):
		f.batch(w, r, f.web.URL)
	case r.Method == http.MethodPut:
		content, _ := io.ReadAll(r.Body)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.objects[path.Base(r.URL.Path)] = string(content)
	default:
		if r.Method == http.MethodPost {
			f.pushes.Add(1)
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		f.backend.ServeHTTP(w, r)
	}
}

// batch asks for each object that it lacks to be put under base.
func (f *forge) batch(w http.ResponseWriter, r *http.Request, base string) {
	var asked struct{ Objects []struct{ OID string } }
	_ = json.NewDecoder(r.Body).Decode(&asked)
	var items []string
	for _, object := range asked.Objects {
		actions := ""
		if f.object(object.OID) == "" {
			actions = fmt.Sprintf(`, "actions": {"upload": {"href": %q}}`, base+"/objects/"+object.OID)
		}
		items = append(items, fmt.Sprintf(`{"oid": %q%s}`, object.OID, actions))
	}
	fmt.Fprintf(w, `{"objects": [%s]}`, strings.Join(items, ","))
}

func (f *forge) object(oid string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.objects[oid]
}

func (f *forge) ref(name string) string {
	return f.Git("for-each-ref", "--format=%(objectname)", name)
}

// commit is someone's work on the remote. It starts a history if the branch is new.
func (f *forge) commit(branch, file, content string) string {
	own := testbed.NewRepo(f.w.t)
	own.Git("init", "--quiet")
	if f.ref("refs/heads/"+branch) != "" {
		own.Git("pull", "--quiet", f.Dir, branch)
	}
	own.Git("config", "user.email", "someone@example.com")
	id := own.Save(file, content)
	own.Git("push", "--quiet", f.Dir, "HEAD:refs/heads/"+branch)
	return id
}

func (f *forge) hook(name, script string) {
	f.Write(filepath.Join("hooks", name), "#!/bin/sh\n"+script+"\n")
	f.Shell("chmod +x hooks/" + name)
}

// matches checks that it has the project's heads and tags, whole.
func (f *forge) matches() {
	f.w.t.Helper()
	expect.Equal(f.w.t, "the remote's refs", f.w.headsAndTags(f.Dir), f.w.headsAndTags("origin"))
	f.Git("fsck", "--connectivity-only")
}
