package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/store/blob"
)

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
