// Package forgetest is a forge on the loopback, for tests of code that talks to
// a user's remote. It serves git and LFS over HTTPS and SSH, and needs only git.
package forgetest

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// Forge hosts repositories until its test ends. Its tokens and keys open them all.
type Forge struct {
	// URL is https://127.0.0.1:PORT, and SSHURL is ssh://git@127.0.0.1:PORT.
	URL, SSHURL string
	// Host and SSHHost are their 127.0.0.1:PORT, with which an identity starts.
	Host, SSHHost string
	// CAFile holds the authority of the HTTPS certificate.
	CAFile string
	// A token is the Basic password, under any user name.
	ReadToken, WriteToken string
	ReadKey, WriteKey     Key
	// KnownHosts is the known_hosts line of the SSH server.
	KnownHosts []byte

	t    testing.TB
	site Site
	root string
	// ctx ends when the forge stops, which frees the requests that are held.
	ctx context.Context

	mu         sync.Mutex
	repos      map[string]*Repo
	keys       map[string]access
	lastWriter string
	app        *App
	api        http.ServeMux
}

type access int

const (
	noAccess access = iota
	readAccess
	writeAccess
)

// Start runs a forge with no repository, on the loopback.
func Start(t testing.TB) *Forge { return NewSite(t, "127.0.0.1").Start(t) }

// Start runs a forge with no repository.
func (s Site) Start(t testing.TB) *Forge {
	t.Helper()
	f := &Forge{
		CAFile: s.CAFile,
		t:      t, root: t.TempDir(), ctx: t.Context(),
		ReadToken: "read-" + rand.Text(), WriteToken: "write-" + rand.Text(),
		ReadKey: NewKey(t), WriteKey: NewKey(t),
		repos: map[string]*Repo{}, keys: map[string]access{},
	}
	f.Authorize(f.ReadKey.Public, false)
	f.Authorize(f.WriteKey.Public, true)
	f.startHTTPS(s)
	f.startSSH(s)
	return f
}

// Requests counts the HTTP requests and SSH commands for all repositories.
func (f *Forge) Requests() (count int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, repo := range f.repos {
		count += repo.Requests()
	}
	return count
}

// LastWriter returns the user name that last came with WriteToken.
func (f *Forge) LastWriter() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lastWriter
}

// route splits a path into a repository, with or without ".git", and the rest.
func (f *Forge) route(path string) (repo *Repo, rest string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	parts := strings.Split(strings.Trim(path, "/"), "/")
	for n := len(parts); n > 0; n-- {
		if repo := f.repos[strings.TrimSuffix(strings.Join(parts[:n], "/"), ".git")]; repo != nil {
			return repo, strings.Join(parts[n:], "/")
		}
	}
	return nil, ""
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
