package forge

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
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

func (r Remote) open(ctx context.Context) (*access, error) {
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
	case r.URL.Scheme == repourl.Local:
		err = a.trustFolders(ctx)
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

// Credential opens a remote. The zero value is anonymous. Its fields are the
// keys of a Flux Secret.
type Credential struct {
	// Username and Password are for HTTP. A token is the password.
	Username, Password string
	// BearerToken is for HTTP too, and wins over Password.
	BearerToken string
	// GitHubApp is for HTTPS, and wins over both.
	GitHubApp *githubapp.App
	// CA holds certificate authorities in PEM form, to trust beside the system's.
	CA []byte
	// Identity is an SSH private key, whose passphrase is Password if it has
	// one. KnownHosts are the host keys to trust.
	Identity, KnownHosts []byte
}

// Token returns what an HTTP request carries.
func (c Credential) Token() string { return cmp.Or(c.BearerToken, c.Password) }

// IsAnonymous reports whether c holds no secret.
func (c Credential) IsAnonymous() bool {
	return c.Token() == "" && c.GitHubApp == nil && len(c.Identity) == 0
}

// String keeps the secrets out of whatever prints c.
func (c Credential) String() string { return "[credential]" }

// GoString does so for %#v.
func (c Credential) GoString() string { return c.String() }

// tokenUser goes with a token that came alone. Forges take any name with a
// personal token, and GitHub wants this one with an app's.
const tokenUser = "x-access-token"

func (r Remote) login() (user, password string) {
	c := r.Credential
	return cmp.Or(c.Username, r.URL.User, tokenUser), cmp.Or(c.Token(), r.URL.Password())
}

// maxRejections ends the offers of a password that the remote turns down. git-lfs 3.3
// would send it again for as long as it gets it, which can lock the account.
const maxRejections = 2

// offerPassword plays the daemon of git's own credential-cache helper.
func (a *access) offerPassword(r Remote) error {
	user, password := r.login()
	lfsAccess := "lfs." + r.lfsEndpoint() + ".access"
	if password == "" {
		a.config = append(a.config, git.Setting{Key: lfsAccess, Value: "none"})
		return nil
	}
	if strings.ContainsAny(user+password, "\r\n\x00") {
		return &Error{Message: "the credential holds a line break", Fix: "give the token alone, on one line", Denied: true}
	}
	var rejections atomic.Int32
	socket, err := a.serve("password", func(conn net.Conn) {
		request, err := io.ReadAll(io.LimitReader(conn, 64<<10))
		if err != nil || !r.isOwnHost(string(request)) {
			return
		}
		if strings.HasPrefix(string(request), "action=erase\n") {
			rejections.Add(1)
			return
		}
		if rejections.Load() >= maxRejections {
			return
		}
		// Only a git that says so can send another scheme than Basic.
		if r.Credential.BearerToken != "" && strings.Contains(string(request), "\ncapability[]=authtype\n") {
			fmt.Fprintf(conn, "capability[]=authtype\nauthtype=Bearer\ncredential=%s\n", password)
			return
		}
		fmt.Fprintf(conn, "username=%s\npassword=%s\n", user, password)
	})
	// "store" would start a real daemon, were this process gone.
	helper := `!f() { if [ "$1" != store ]; then git credential-cache --socket ` + socket + ` "$1"; fi; }; f`
	a.config = append(a.config, git.Setting{Key: "credential.helper", Value: helper}, git.Setting{Key: lfsAccess, Value: "basic"})
	return err
}

// isOwnHost reports whether git asks for the remote's own scheme, host and port.
func (r Remote) isOwnHost(request string) bool {
	var scheme, host string
	for line := range strings.Lines(request) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "protocol":
			scheme = value
		case "host":
			host = value
		}
	}
	asked, err := repourl.Parse(scheme + "://" + host + "/repository")
	return err == nil && asked.Scheme == r.URL.Scheme && asked.HostPort() == r.URL.HostPort()
}
