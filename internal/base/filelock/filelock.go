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

	"github.com/gitshelf/gitshelf/internal/base/timing"
)

// Mode is how a lock is held.
type Mode int

// The modes.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
	// Private may be added to either. Only this user may then open the file, and its
	// folder is not made: if that is missing, the error is fs.ErrNotExist.
	Private Mode = 1 << 16
)

var polls = timing.Backoff{First: time.Millisecond, Longest: 50 * time.Millisecond}

// ErrHeld means that another holds the lock.
var ErrHeld = errors.New("the lock is held")

// Try takes the lock, or fails with ErrHeld. It makes the file and its folders.
func Try(path string, mode Mode) (*os.File, error) {
	file, err := open(path, mode)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), int(mode&^Private)|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || err == nil && !isAt(file, path) {
		err = ErrHeld
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func open(path string, mode Mode) (*os.File, error) {
	if mode&Private != 0 {
		return os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrHeld // Its holder has just deleted the folder.
	}
	return file, err
}

// isAt is false for a file that its last holder deleted, whose lock counts for nothing.
func isAt(file *os.File, path string) bool {
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(path)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// Take waits for the first of the locks that is free.
func Take(ctx context.Context, mode Mode, paths ...string) (*os.File, error) {
	for retries := 0; ; retries++ {
		for _, path := range paths {
			if file, err := Try(path, mode); !errors.Is(err, ErrHeld) {
				return file, err
			}
		}
		if err := timing.Sleep(ctx, polls.Limit(retries)); err != nil {
			return nil, err
		}
	}
}

// Release lets a lock go.
func Release(file *os.File) {
	// A child that is between fork and exec has a copy, which closing would leave locked.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

// IsHeld reports whether a process holds the lock exclusively. It makes no file.
func IsHeld(path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer Release(file)
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}
