// Package folder keeps blobs as files under one folder.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// stagingName holds unfinished blobs. No key can spell it.
const stagingName = "+staging"

// Store is a blob.Store on the local disk, for one process at a time.
type Store struct {
	dir string
	// makingDirs keeps a Put from relying on a folder that another has made
	// but not yet synced.
	makingDirs sync.Mutex
}

var _ blob.Store = (*Store)(nil)

// Open makes dir if need be, and removes what a killed Put left there.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.RemoveAll(filepath.Join(dir, stagingName))
	}
	if err == nil {
		err = durable.MkdirAll(filepath.Join(dir, stagingName), 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("open the blob folder: %w", err)
	}
	return &Store{dir: dir}, nil
}

// Put implements blob.Store.
func (s *Store) Put(ctx context.Context, key string, content io.Reader, size int64) error {
	path, err := s.locate(ctx, key)
	if err != nil {
		return err
	}
	staged, err := durable.Stage(filepath.Join(s.dir, stagingName), 0o600, func(w io.Writer) error {
		_, err := io.Copy(w, blob.Exactly(ctx, content, size))
		return err
	})
	if err == nil {
		err = s.publish(staged, path)
	}
	if err != nil {
		return fmt.Errorf("store blob %q: %w", key, err)
	}
	return nil
}

func (s *Store) publish(staged, path string) error {
	s.makingDirs.Lock()
	err := durable.MkdirAll(filepath.Dir(path), 0o700)
	s.makingDirs.Unlock()
	if err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	return durable.Publish(staged, path)
}

// Open implements blob.Store. Reads fail once ctx ends.
func (s *Store) Open(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	path, err := s.locate(ctx, key)
	if err != nil {
		return nil, err
	}
	var file *os.File
	if _, err = statBlob(path); err == nil {
		file, err = os.Open(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = blob.ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("open blob %q: %w", key, err)
	}
	return openBlob{contextReader{ctx, file}, file, file}, nil
}

// Stat implements blob.Store.
func (s *Store) Stat(ctx context.Context, key string) (int64, error) {
	path, err := s.locate(ctx, key)
	if err != nil {
		return 0, err
	}
	info, err := statBlob(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = blob.ErrNotFound
	}
	if err != nil {
		return 0, fmt.Errorf("stat blob %q: %w", key, err)
	}
	return info.Size(), nil
}

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	path, err := s.locate(ctx, key)
	if err != nil {
		return err
	}
	if _, err = statBlob(path); err == nil {
		err = os.Remove(path)
	}
	if err == nil {
		err = durable.SyncDir(filepath.Dir(path))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("delete blob %q: %w", key, err)
	}
	return nil
}

// Dir is the folder's absolute path.
func (s *Store) Dir() string { return s.dir }

func (s *Store) locate(ctx context.Context, key string) (string, error) {
	if err := blob.CheckKey(key); err != nil {
		return "", err
	}
	return filepath.Join(s.dir, filepath.FromSlash(key)), ctx.Err()
}

// statBlob counts a folder, and a path that runs through a file, as missing.
func statBlob(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
		return nil, fs.ErrNotExist
	}
	return info, err
}

type contextReader struct {
	ctx    context.Context
	source io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}

type openBlob struct {
	io.Reader
	io.Seeker
	io.Closer
}

var errStopped = errors.New("the caller has seen enough")

// List implements blob.Store.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[blob.Info, error] {
	return func(yield func(blob.Info, error) bool) {
		err := cmp.Or(blob.CheckPrefix(prefix), ctx.Err())
		if err == nil {
			err = s.walk(ctx, prefix, yield)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(blob.Info{}, fmt.Errorf("list the blobs under %q: %w", prefix, err))
		}
	}
}

// walk passes over names that no key can spell, and what goes while it runs.
func (s *Store) walk(ctx context.Context, prefix string, yield func(blob.Info, error) bool) error {
	entries, err := os.ReadDir(filepath.Join(s.dir, filepath.FromSlash(prefix)))
	if err != nil {
		return unlessAbsent(err)
	}
	for _, entry := range entries {
		switch key := prefix + entry.Name(); {
		case blob.CheckKey(entry.Name()) != nil:
		case entry.IsDir():
			err = s.walk(ctx, key+"/", yield)
		default:
			err = s.visit(key, yield)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) visit(key string, yield func(blob.Info, error) bool) error {
	info, err := statBlob(filepath.Join(s.dir, filepath.FromSlash(key)))
	if err == nil && !yield(blob.Info{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil) {
		return errStopped
	}
	return unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
