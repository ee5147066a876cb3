package host

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/gitshelf/gitshelf/internal/base/timing"
)

const lockRetry = 10 * time.Millisecond

type lockMode func(*flock.Flock) (bool, error)

var (
	exclusive lockMode = (*flock.Flock).TryLock
	shared    lockMode = (*flock.Flock).TryRLock
)

// attempt takes a lock if it is free, and otherwise returns nil. The holder may
// remove the file, after which a lock on that one counts for nothing.
func attempt(path string, mode lockMode) (unlock func(), err error) {
	lock := flock.New(path)
	if locked, err := mode(lock); !locked {
		return nil, err
	}
	unlock = func() { _ = lock.Unlock() } // closing the file releases it in any case
	held, err := lock.Stat()
	if named, namedErr := os.Stat(path); err != nil || namedErr != nil || !os.SameFile(held, named) {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func acquire(ctx context.Context, path string, mode lockMode) (unlock func(), err error) {
	for {
		if unlock, err := attempt(path, mode); unlock != nil || err != nil {
			return unlock, err
		}
		if err := timing.Sleep(ctx, lockRetry); err != nil {
			return nil, err
		}
	}
}

// isHeld reports whether a process holds the lock exclusively.
func isHeld(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Unlock() }()
	free, err := lock.TryRLock()
	return !free && err == nil
}
