package cache

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
)

const (
	// useLock is shared by all who work on a repository. Eviction takes it alone.
	useLock    = "use.lock"
	recordLock = "record.lock"
	recordFile = "record.json"
	usesDir    = "uses"
)

// work is done by one process at a time in each repository. The kinds run side by side.
type work string

const (
	fetching      work = "fetch"
	downloading   work = "lfs"
	consolidating work = "pack"
)

// folder is one repository's files: its mount, and its private state.
type folder struct {
	cache *Cache
	key   string
}

func (f folder) mount() mount.Mount { return mount.Mount(Dir(f.cache.dir, f.key)) }

func (f folder) state(names ...string) string {
	return filepath.Join(append([]string{f.cache.dir, stateDir, f.key}, names...)...)
}

// begin waits for the lock of a kind of work, which the caller releases.
func (f folder) begin(ctx context.Context, kind work, progress io.Writer) (bare.Repo, error) {
	lock, err := filelock.Take(ctx, filelock.Exclusive, f.state(string(kind)+".lock"))
	return bare.Repo{Mount: f.mount(), Lock: lock, Staging: f.state(string(kind)), Progress: progress}, err
}

// record is what is known of a repository.
type record struct {
	Namespace string `json:"namespace"`
	Identity  string `json:"identity"`
	URL       string `json:"url"`
	Entry     string `json:"entry"`

	ProbedAt   time.Time `json:"probedAt,omitzero"`
	ProbeError string    `json:"probeError,omitempty"`
	FetchedAt  time.Time `json:"fetchedAt,omitzero"`
	FetchError string    `json:"fetchError,omitempty"`
	AttachedAt time.Time `json:"attachedAt,omitzero"`
	ReadAt     time.Time `json:"readAt,omitzero"`
	Generation int64     `json:"generation"`

	// Fetches are numbered. These are the last to start, and the last to finish.
	Started  int64   `json:"started"`
	Finished int64   `json:"finished"`
	Last     outcome `json:"last"`
}

// outcome is how a fetch ended, for those who share it.
type outcome struct {
	Entry string    `json:"entry"`
	URL   string    `json:"url"`
	Error string    `json:"error,omitempty"`
	At    time.Time `json:"at,omitzero"`
	// Jitter scales the interval that follows, alike for all keepers.
	Jitter float64 `json:"jitter"`
}

// read gives the zero value for a record that is absent or damaged, since the
// next fetch rebuilds it.
func (f folder) read() (r record, err error) {
	text, err := os.ReadFile(f.state(recordFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(text, &r) != nil {
		return record{}, nil
	}
	return r, err
}

func (f folder) update(ctx context.Context, change func(*record)) (record, error) {
	lock, err := filelock.Take(ctx, filelock.Exclusive, f.state(recordLock))
	if err != nil {
		return record{}, err
	}
	defer filelock.Release(lock)
	before, err := f.read()
	if err != nil {
		return before, err
	}
	after := before
	change(&after)
	if after == before {
		return after, nil
	}
	return after, writeJSON(f.state(recordFile), after)
}

func writeJSON[T record | use](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("write %q: %w", path, err)
	}
	return durable.WriteFile(path, text, 0o600)
}

// folders lists the repositories, with those that have only a mount or only state.
func (c *Cache) folders() (folders []folder, err error) {
	var keys []string
	for _, dir := range []string{reposDir, stateDir} {
		entries, err := os.ReadDir(filepath.Join(c.dir, dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() && keyShape.MatchString(entry.Name()) {
				keys = append(keys, entry.Name())
			}
		}
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		folders = append(folders, folder{c, key})
	}
	return folders, nil
}
