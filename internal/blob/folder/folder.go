// Package folder keeps blobs as files under one folder.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/blob"
	"github.com/gitshelf/gitshelf/internal/durable"
)

// stagingName holds unfinished blobs. No key can spell it.
const stagingName = "+staging"

var segmentPattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,255}$`)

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
		return copyExactly(w, contextReader{ctx, content}, size)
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
	if err = statBlob(path); err == nil {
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

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	path, err := s.locate(ctx, key)
	if err != nil {
		return err
	}
	if err = statBlob(path); err == nil {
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

func (s *Store) locate(ctx context.Context, key string) (string, error) {
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "." || segment == ".." || !segmentPattern.MatchString(segment) {
			return "", fmt.Errorf("blob key %q is invalid: use names of letters, digits, '.', '_' and '-', joined by slashes", key)
		}
	}
	return filepath.Join(s.dir, filepath.FromSlash(key)), ctx.Err()
}

// statBlob counts a folder, and a path that runs through a file, as missing.
func statBlob(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
		return fs.ErrNotExist
	}
	return err
}

func copyExactly(w io.Writer, content io.Reader, size int64) error {
	// Asking for one byte more reaches the end, where a verifying reader gives
	// its verdict.
	copied, err := io.Copy(w, io.LimitReader(content, size+1))
	switch {
	case err != nil:
		return err
	case copied > size:
		return fmt.Errorf("the content is longer than the %d bytes declared", size)
	case copied < size:
		return fmt.Errorf("the content has %d of the %d bytes declared: %w", copied, size, io.ErrUnexpectedEOF)
	}
	return nil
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
