package cache

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// held is a repository that cannot be evicted until it is released.
type held struct {
	folder
	repo Repo
	url  repourl.URL
	lock *os.File
}

func (c *Cache) hold(ctx context.Context, repo Repo) (*held, error) {
	url, err := repourl.Parse(repo.URL)
	if err != nil {
		return nil, err
	}
	key, err := Key(repo.Namespace, repo.URL)
	if err != nil {
		return nil, err
	}
	h := &held{folder: folder{c, key}, repo: repo, url: url}
	if h.lock, err = filelock.Take(ctx, filelock.Shared, h.state(useLock)); err != nil {
		return nil, err
	}
	if err = mkdirReadable(h.mount().Path()); err == nil {
		_, err = h.update(ctx, h.describe)
	}
	if err != nil {
		h.release()
		return nil, fmt.Errorf("register %s: %w", url, err)
	}
	return h, nil
}

// Hold keeps the repository of a key from being evicted until release is called, as while it is being mounted.
func (c *Cache) Hold(ctx context.Context, key string) (release func(), _ error) {
	lock, err := filelock.Take(ctx, filelock.Shared, folder{c, key}.state(useLock))
	return func() { filelock.Release(lock) }, err
}

// describe restates the repository. Once it is present, only a good fetch changes its entry.
func (h *held) describe(r *record) {
	r.Namespace, r.Identity = h.repo.Namespace, h.url.Identity()
	if !h.mount().Present() && r.Started == r.Finished {
		r.Entry = h.repo.Entry
	}
	if r.Entry == h.repo.Entry || r.URL == "" {
		r.URL = h.url.String()
	}
}

func (h *held) release() { filelock.Release(h.lock) }

func (h *held) changed() {
	if h.cache.options.Changed != nil {
		h.cache.options.Changed(h.key)
	}
}

func (h *held) remote(ctx context.Context) (remote forge.Remote, err error) {
	remote = forge.Remote{URL: h.url, CAFile: h.cache.options.CAFile, Stall: h.cache.options.Stall}
	if h.repo.Credential != nil {
		remote.Credential, err = h.repo.Credential(ctx)
	}
	return remote, err
}

// unavailable names the repository and git's error, whose fix it keeps.
func (h *held) unavailable(action, failure string) error {
	said, fix := refusal.Split(failure)
	if fix == "" {
		fix = "check the URL, the credential and the remote, and try again"
	}
	return refusal.New(gitshelf.ErrUnavailable, "cannot %s %s: %s", action, h.url, said).Fix("%s", fix)
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// use is a Use as it is kept, in a file of its own.
type use struct {
	User   string       `json:"user"`
	Wanted mount.Wanted `json:"wanted"`
}

func (f folder) usePath(user string) string {
	return f.state(usesDir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(user))))
}

func (f folder) addUse(u use) error {
	if err := durable.MkdirAll(f.state(usesDir), 0o700); err != nil {
		return err
	}
	return writeJSON(f.usePath(u.User), u)
}

func (f folder) uses() (uses []use, err error) {
	entries, err := os.ReadDir(f.state(usesDir))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var u use
		text, err := os.ReadFile(f.state(usesDir, entry.Name()))
		if err == nil {
			err = json.Unmarshal(text, &u)
		}
		if err == nil {
			uses = append(uses, u)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read %q: %w", f.state(usesDir, entry.Name()), err)
		}
	}
	return uses, nil
}

// Release ends all the uses of a user. It can be repeated.
func (c *Cache) Release(user string) error {
	folders, err := c.folders()
	for _, f := range folders {
		err = errors.Join(err, unlessAbsent(os.Remove(f.usePath(user))))
	}
	return err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
