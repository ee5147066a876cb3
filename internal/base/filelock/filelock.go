// Package filelock takes flock locks that a child process can inherit, on files
// that the holder may delete.
package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Mode is how a lock is held.
type Mode int

// The modes.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
)

const longestPause = 50 * time.Millisecond

// ErrHeld means that another holds the lock.
var ErrHeld = errors.New("the lock is held")

// Try takes the lock, or fails with ErrHeld. It makes the file and its folders.
func Try(path string, mode Mode) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrHeld // its holder has just deleted the folder
	}
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), int(mode)|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || err == nil && !isAt(file, path) {
		err = ErrHeld
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func isAt(file *os.File, path string) bool {
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(path)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// Take waits for the first of the locks that is free.
func Take(ctx context.Context, mode Mode, paths ...string) (*os.File, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		for _, path := range paths {
			if file, err := Try(path, mode); !errors.Is(err, ErrHeld) {
				return file, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Release lets a lock go.
func Release(file *os.File) {
	// A child that is between fork and exec has a copy, which closing would leave locked.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}
