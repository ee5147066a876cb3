package shelf

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/filelock"
)

// orphanPatience is how long the git of a killed helper gets to finish.
const orphanPatience = 3 * time.Second

const lockPoll = 50 * time.Millisecond

// busyFile exists while the lock is held, so the next holder can tell that the last was killed.
// While the checkout moves, it holds the two commits.
func (c *checkout) busyFile() string { return filepath.Join(c.GitDir, "gitshelf-busy") }

// withLock runs work while no other helper works on the clone. The kernel frees
// the lock of a killed one.
func (c *checkout) withLock(ctx context.Context, work func() error) error {
	lock, err := filelock.Take(ctx, filelock.Exclusive, filepath.Join(c.CommonDir, "gitshelf-turn"))
	if err != nil {
		return fmt.Errorf("wait for the other syncs of %q: %w", c.Dir, err)
	}
	defer filelock.Release(lock)
	if err := c.recover(ctx); err != nil {
		return err
	}
	if err := os.WriteFile(c.busyFile(), nil, 0o600); err != nil {
		return err
	}
	err = work()
	// An interrupted helper may have left as much behind as a killed one.
	if ctx.Err() == nil {
		_ = os.Remove(c.busyFile()) // if it stays, the next helper only looks around
	}
	return err
}

// recover clears what a killed helper left: git's locks, and a half-moved checkout.
func (c *checkout) recover(ctx context.Context) error {
	move, err := os.ReadFile(c.busyFile())
	if err != nil {
		return nil
	}
	locks := c.gitLocks()
	for deadline := time.Now().Add(orphanPatience); len(locks) > 0 && time.Now().Before(deadline); time.Sleep(lockPoll) {
		locks = slices.DeleteFunc(locks, func(lock gitLock) bool { return !lock.stands() })
	}
	for _, lock := range locks {
		if lock.stands() {
			if err := os.RemoveAll(lock.name); err != nil {
				return err
			}
		}
	}
	if from, to, moving := strings.Cut(string(move), " "); moving && c.isOnMainAt(ctx, from) {
		// Whatever stands in its way now is reported by the sync that meets it again.
		_ = c.putBack(ctx, from, to)
		_ = c.move(ctx, from, to)
	}
	return ctx.Err()
}

type gitLock struct {
	name string
	info fs.FileInfo
}

// stands reports whether the lock is still the same one.
func (l gitLock) stands() bool {
	now, err := os.Lstat(l.name)
	return err == nil && os.SameFile(now, l.info) && now.ModTime().Equal(l.info.ModTime())
}

func (c *checkout) gitLocks() (locks []gitLock) {
	names := []string{
		filepath.Join(c.GitDir, "index.lock"), filepath.Join(c.GitDir, "HEAD.lock"),
		filepath.Join(c.CommonDir, "config.lock"), filepath.Join(c.CommonDir, "packed-refs.lock"), filepath.Join(c.CommonDir, "shallow.lock"),
	}
	_ = filepath.WalkDir(filepath.Join(c.CommonDir, "refs"), func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, ".lock") {
			names = append(names, name)
		}
		return nil // refs come and go during the walk
	})
	for _, name := range names {
		if info, err := os.Lstat(name); err == nil {
			locks = append(locks, gitLock{name, info})
		}
	}
	return locks
}
