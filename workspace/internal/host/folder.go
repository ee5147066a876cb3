package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
)

// What a sandbox's folder holds. Only parts of the box are ever mounted.
const (
	recordFile = "record.json"
	// recordLock is held to change the record, operationLock for the whole of a
	// create, suspend, resume or delete, and keeperLock by the keeper.
	recordLock    = "record.lock"
	operationLock = "operation.lock"
	keeperLock    = "keeper.lock"
	keeperLog     = "keeper.log"
	// earlierLog has the output of the boxes that are gone.
	earlierLog = "earlier.log"
	boxDir     = "box"
	publishDir = "publish"
)

// folder is one sandbox's part of the state folder.
type folder struct{ dir, name string }

func (e *Executor) folder(name string) (folder, error) { return folderIn(e.Dir, name) }

func folderIn(stateDir, name string) (folder, error) {
	if !filepath.IsLocal(name) || strings.HasPrefix(name, ".") || strings.ContainsAny(name, "/\x00") || len(name) > 255 {
		return folder{}, executor.NoSuchSandbox(name)
	}
	return folder{filepath.Join(stateDir, sandboxesDir, name), name}, nil
}

// folders returns them by name.
func (e *Executor) folders() ([]folder, error) { return foldersIn(e.Dir) }

func foldersIn(stateDir string) ([]folder, error) {
	entries, err := os.ReadDir(filepath.Join(stateDir, sandboxesDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []folder
	for _, entry := range entries {
		if f, err := folderIn(stateDir, entry.Name()); err == nil && entry.IsDir() {
			all = append(all, f)
		}
	}
	return all, err
}

func (f folder) path(elements ...string) string {
	return filepath.Join(append([]string{f.dir}, elements...)...)
}

func (f folder) read() (r record, _ error) {
	text, err := os.ReadFile(f.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r, executor.NoSuchSandbox(f.name)
	}
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(text, &r)
	switch {
	case r.Version > recordVersion:
		return r, refusal.New(gitshelf.ErrConflict, "sandbox %s was made by a newer gitshelf", f.name).Fix("upgrade this one")
	case err != nil || r.Version < 1:
		return r, refusal.New(gitshelf.ErrInternal, "the record of sandbox %s is damaged", f.name).
			Fix("end its processes, copy what you need from its folder, and run: rm -rf %s", shell.Quote(f.dir))
	}
	return r, nil
}

func (f folder) write(r record) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(f.path(recordFile), text, 0o600)
}

// change rewrites the record, unless edit fails. It holds the lock so briefly
// that it needs no context.
func (f folder) change(edit func(*record) error) (record, error) {
	unlock, err := acquire(context.Background(), f.path(recordLock), filelock.Exclusive)
	if errors.Is(err, fs.ErrNotExist) {
		err = executor.NoSuchSandbox(f.name)
	}
	if err != nil {
		return record{}, err
	}
	defer unlock()
	r, err := f.read()
	if err == nil {
		err = edit(&r)
	}
	if err != nil {
		return r, err
	}
	return r, f.write(r)
}

func (f folder) update(edit func(*record)) (record, error) {
	return f.change(func(r *record) error { edit(r); return nil })
}

// claim makes the folder if need be, and takes its operation lock.
func (f folder) claim(ctx context.Context) (unlock func(), err error) {
	for {
		if err := durable.MkdirAll(f.dir, 0o700); err != nil {
			return nil, err
		}
		// A delete that held the lock has taken the folder with it.
		if unlock, err = acquire(ctx, f.path(operationLock), filelock.Exclusive); !errors.Is(err, fs.ErrNotExist) {
			return unlock, err
		}
	}
}

func (f folder) lock(ctx context.Context, mode filelock.Mode) (unlock func(), err error) {
	if unlock, err = acquire(ctx, f.path(operationLock), mode); errors.Is(err, fs.ErrNotExist) {
		err = executor.NoSuchSandbox(f.name)
	}
	return unlock, err
}

// empty removes all but the operation lock, and the record last.
func (f folder) empty() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if name := entry.Name(); name != operationLock && name != recordFile {
			err = errors.Join(err, removeAll(f.path(name)))
		}
	}
	if err != nil {
		return err
	}
	return removeAll(f.path(recordFile))
}

// purge ends the caller's hold on the operation lock as well.
func (f folder) purge() error {
	if err := f.empty(); err != nil {
		return err
	}
	err := os.Remove(f.path(operationLock))
	_ = os.Remove(f.dir) // a create may have claimed it already
	return err
}

// removeAll also removes read-only folders, such as those of Go's module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second try reports what is left
		}
		return nil
	})
	if err := os.RemoveAll(path); err != nil {
		return fmt.Errorf("remove %q: %w", path, err)
	}
	return nil
}

// lockRetry is how often a lock that is only watched is looked at.
const lockRetry = 10 * time.Millisecond

// acquire waits for a lock. It fails with fs.ErrNotExist once the lock's folder is gone.
func acquire(ctx context.Context, path string, mode filelock.Mode) (unlock func(), err error) {
	lock, err := filelock.Take(ctx, mode|filelock.Private, path)
	if err != nil {
		return nil, err
	}
	return func() { filelock.Release(lock) }, nil
}

// isKept reports whether the sandbox's keeper is running.
func (f folder) isKept() bool {
	held, _ := filelock.IsHeld(f.path(keeperLock)) // Without the file there is no keeper.
	return held
}
