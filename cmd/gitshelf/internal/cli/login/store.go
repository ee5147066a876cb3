package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

const (
	// lockPatience outlasts a holder that waits for both the issuer and the server.
	lockPatience = 2 * time.Minute
)

// Store is the folder that holds a user's logins. Its file is replaced whole,
// so only writers take the lock.
type Store struct{ Dir string }

// Logins has at most one for each scheme, host and port. The first is the current one.
type Logins []Login

// document is the file's format.
type document struct {
	Logins Logins `json:"logins"`
}

// UserStore returns the store in the user's config folder.
func UserStore() (Store, error) {
	// The XDG specification says to ignore a relative path, where Go would fail.
	dir, err := os.UserConfigDir()
	if err != nil {
		home, err := os.UserHomeDir()
		if err != nil {
			return Store{}, refusal.Invalid("find the folder for logins: %v", err).Fix("set HOME or XDG_CONFIG_HOME")
		}
		dir = filepath.Join(home, ".config")
	}
	return Store{Dir: filepath.Join(dir, "gitshelf")}, nil
}

func (s Store) file() string { return filepath.Join(s.Dir, "logins.json") }

// Read returns the saved logins.
func (s Store) Read() (Logins, error) {
	content, err := textfile.ReadFile(s.file())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, s.unusable(err)
	}
	var saved document
	// The decoder's error is left out, since it may quote a secret.
	if json.Unmarshal(content, &saved) != nil || slices.ContainsFunc(saved.Logins, func(l Login) bool { return l.Address() == nil }) {
		return nil, refusal.Invalid("the saved logins in %q are damaged", s.file()).
			Fix("run rm %s, and then gitshelf login URL", shell.Quote(s.file()))
	}
	return saved.Logins, nil
}

// Find returns the login for server's scheme, host and port.
func (l Logins) Find(server *url.URL) (Login, bool) {
	if i := l.index(server); i >= 0 {
		return l[i], true
	}
	return Login{}, false
}

func (l Logins) index(server *url.URL) int {
	return slices.IndexFunc(l, func(saved Login) bool { return credential.SameServer(saved.Address(), server) })
}

// Save adds or replaces a login, and makes it the current one.
func (s Store) Save(ctx context.Context, login Login) error {
	return s.change(ctx, func(logins Logins) (Logins, error) {
		if i := logins.index(login.Address()); i >= 0 {
			logins = slices.Delete(logins, i, i+1)
		}
		return slices.Insert(logins, 0, login), nil
	})
}

// Use makes server's login the current one.
func (s Store) Use(ctx context.Context, server *url.URL) error {
	return s.changeOne(ctx, server, func(logins Logins, i int) Logins {
		return slices.Concat(logins[i:i+1], logins[:i], logins[i+1:])
	})
}

// NoteGitCAFile records what was added to git's config, for logging out.
func (s Store) NoteGitCAFile(ctx context.Context, server *url.URL, file string) error {
	return s.changeOne(ctx, server, func(logins Logins, i int) Logins {
		logins[i].GitCAFile = file
		return logins
	})
}

// Remove forgets server's login and returns it, with its latest refresh token.
func (s Store) Remove(ctx context.Context, server *url.URL) (removed Login, err error) {
	err = s.changeOne(ctx, server, func(logins Logins, i int) Logins {
		removed = logins[i]
		return slices.Delete(logins, i, i+1)
	})
	return removed, err
}

func (s Store) changeOne(ctx context.Context, server *url.URL, edit func(logins Logins, i int) Logins) error {
	return s.change(ctx, func(logins Logins) (Logins, error) {
		i := logins.index(server)
		if i < 0 {
			return nil, NotLoggedIn(server)
		}
		return edit(logins, i), nil
	})
}

// NotLoggedIn is the refusal for a server without a login.
func NotLoggedIn(server *url.URL) error {
	return refusal.New(gitshelf.ErrUnauthenticated, "you are not logged in to %s", server).Fix("run %s", Command(server))
}

// change rewrites the file with no other process between the read and the write.
func (s Store) change(ctx context.Context, edit func(Logins) (Logins, error)) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	before, err := s.Read()
	if err != nil {
		return err
	}
	after, err := edit(slices.Clone(before))
	if err != nil || slices.Equal(before, after) {
		return err
	}
	content, err := json.MarshalIndent(document{after}, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the logins: %w", err)
	}
	if err := durable.WriteFile(s.file(), append(content, '\n'), 0o600); err != nil {
		return s.unusable(err)
	}
	return nil
}

func (s Store) lock(ctx context.Context) (unlock func(), err error) {
	if err := durable.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, s.unusable(err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	path := filepath.Join(s.Dir, "logins.lock")
	lock, err := filelock.Take(ctx, filelock.Exclusive|filelock.Private, path)
	switch {
	case errors.Is(err, context.Canceled):
		return nil, err
	case errors.Is(err, context.DeadlineExceeded):
		return nil, refusal.New(gitshelf.ErrUnavailable, "another gitshelf process keeps %q locked", path).
			Fix("end or resume that process, and try again")
	case err != nil:
		return nil, s.unusable(err)
	}
	return func() { filelock.Release(lock) }, nil
}

func (s Store) unusable(err error) error {
	return refusal.Invalid("use the saved logins: %v", err).Fix("make %q a folder that you can read and write", s.Dir)
}
