package forgetest

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"
)

func (f *Forge) startHTTPS(site Site) {
	f.site = site
	f.Host = f.listenHTTPS(http.HandlerFunc(f.serveHTTP))
	f.URL = "https://" + f.Host
}

// listenHTTPS returns the HOST:PORT of a new server at the forge's site.
func (f *Forge) listenHTTPS(handler http.Handler) string {
	server := &httptest.Server{Listener: f.site.listen(f.t), Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	server.TLS = &tls.Config{Certificates: []tls.Certificate{f.site.certificate}}
	server.StartTLS()
	f.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Front returns a URL at the forge's site, with its certificate, for a real forge that serves plain HTTP.
func (f *Forge) Front() (url string, forwardTo func(hostPort string)) {
	var behind atomic.Pointer[string]
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", *behind.Load() }}
	return "https://" + f.listenHTTPS(proxy), func(hostPort string) { behind.Store(&hostPort) }
}

// API serves the paths under /api/ alone.
func (f *Forge) API() http.Handler { return &f.api }

func (f *Forge) serveHTTP(w http.ResponseWriter, request *http.Request) {
	if strings.HasPrefix(request.URL.Path, "/api/") {
		f.api.ServeHTTP(w, request)
		return
	}
	repo, rest := f.route(request.URL.Path)
	if repo == nil {
		http.Error(w, "Repository not found.", http.StatusNotFound)
		return
	}
	chunked := len(request.TransferEncoding) > 0
	// CGI refuses a chunked body, so it is read first. git http-backend inflates a gzipped one.
	body, err := io.ReadAll(request.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	if rest == "git-upload-pack" && bytes.Contains(body, []byte("want ")) && !bytes.Contains(body, []byte("have ")) {
		repo.locked(func() { repo.counts.clones++ })
	}
	now := repo.admit(request.Context())
	maps.Copy(w.Header(), now.limit.Header)
	switch {
	case now.limit.Status != 0:
		http.Error(w, now.limit.Message, now.limit.Status)
	case now.chunked && request.Method == http.MethodPut && !chunked:
		http.Error(w, "The request entity is too large.", http.StatusRequestEntityTooLarge)
	case now.down:
		http.Error(w, "The forge is down.", http.StatusServiceUnavailable)
	case now.suffixed && !strings.Contains(request.URL.Path, ".git/"):
		http.Redirect(w, request, repo.URL+"/"+rest+"?"+request.URL.RawQuery, http.StatusMovedPermanently)
	case now.redirect != "":
		http.Redirect(w, request, now.redirect+"/"+rest+"?"+request.URL.RawQuery, http.StatusTemporaryRedirect)
	case strings.HasPrefix(rest, "info/lfs/"):
		repo.serveLFS(w, request, strings.TrimPrefix(rest, "info/lfs/"), now)
	default:
		repo.serveGit(w, request, rest, now)
	}
}

// allow answers a request that lacks the access, and reports whether it has it.
func (f *Forge) allow(w http.ResponseWriter, request *http.Request, write bool, now settings) bool {
	user, token, given := request.BasicAuth()
	if token == f.WriteToken {
		f.mu.Lock()
		f.lastWriter = user
		f.mu.Unlock()
	}
	repo, _ := f.route(request.URL.Path)
	switch token = f.standIn(token, repo); {
	case token == f.WriteToken, !write && token == f.ReadToken, !write && !given && now.anonymous:
		return true
	case token == f.ReadToken:
		http.Error(w, "Write access to repository not granted.", http.StatusForbidden)
	default:
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	}
	return false
}

func (r *Repo) serveGit(w http.ResponseWriter, request *http.Request, rest string, now settings) {
	service := request.URL.Query().Get("service")
	pushing := rest == "git-receive-pack"
	if !r.forge.allow(w, request, pushing || service == "git-receive-pack", now) {
		return
	}
	if service == "git-upload-pack" {
		r.countFetch()
	}
	program, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	request.URL.Path = "/" + rest
	backend := cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: r.Dir,
		Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(r.env(), "GIT_PROJECT_ROOT="+r.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=git"),
	}
	// Before a large push, git probes with a lone flush packet.
	if !pushing || request.ContentLength == int64(len("0000")) {
		backend.ServeHTTP(w, request)
		return
	}
	r.locked(func() { r.pushes = append(r.pushes, time.Now()) })
	if now.beforePush != nil {
		now.beforePush()
	}
	answer := httptest.NewRecorder()
	backend.ServeHTTP(answer, request)
	if now.afterPush != nil {
		now.afterPush()
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(now.rule.reword(answer.Body.Bytes()))
}
