package forge

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// plainPath leaves room for a socket's name, and means the same to sh and ssh.
var plainPath = regexp.MustCompile(`^/[\w/.-]{1,60}$`)

// access is how one command gets at the credential.
type access struct {
	// dir holds sockets and public keys, and only this user may enter it.
	dir       string
	config    []git.Setting
	env       []string
	listeners []net.Listener
	serving   sync.WaitGroup
}

func (r Remote) open() (*access, error) {
	parent := os.TempDir()
	if !plainPath.MatchString(parent) {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "gitshelf-forge")
	if err != nil {
		return nil, fmt.Errorf("make a folder for git's sockets: %w", err)
	}
	// With no HOME, curl finds the user's own, and the passwords in its .netrc.
	a := &access{dir: dir, env: []string{"HOME=" + dir}}
	switch {
	case r.isHTTP():
		err = a.offerPassword(r)
	case r.URL.Scheme == repourl.SSH:
		err = a.offerKey(r.Credential)
	}
	if err == nil {
		err = a.trust(r) // LFS may use HTTPS whatever the scheme
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *access) close() {
	for _, listener := range a.listeners {
		_ = listener.Close()
	}
	a.serving.Wait()
	_ = os.RemoveAll(a.dir)
}

// serve answers on a new socket, and returns its path.
func (a *access) serve(name string, answer func(net.Conn)) (string, error) {
	path := filepath.Join(a.dir, name)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return "", err
	}
	a.listeners = append(a.listeners, listener)
	a.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			a.serving.Go(func() {
				_ = conn.SetDeadline(time.Now().Add(time.Minute))
				answer(conn)
				_ = conn.Close()
			})
		}
	})
	return path, nil
}

func (a *access) write(name string, content []byte) (string, error) {
	path := filepath.Join(a.dir, name)
	return path, os.WriteFile(path, content, 0o600)
}
