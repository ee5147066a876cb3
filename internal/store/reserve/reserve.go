// Package reserve keeps the server working on a full disk, for all but new content.
//
// A file in the data folder holds room that no other program can take. When work
// that must go on meets a full disk, the file shrinks, the work runs again, and
// the file grows back as far as it can. So the room is open to other programs
// only for that moment. New content is refused until the file is whole again.
package reserve

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/timing"
)

const (
	// maxSize is room for SQLite's log to reach a checkpoint several times over.
	maxSize = 32 << 20
	// smallLoan is enough for nearly every transaction, and for a start or a stop.
	smallLoan = 1 << 20
	// The file grows by at most maxStep at a time, and leaves slack free for small files.
	maxStep = 1 << 20
	slack   = 16 << 10
	// contentRoom must be free beside the reserve for new content to be accepted.
	contentRoom = 1 << 20
	refillEvery = time.Second
)

// Reserve is safe for concurrent use. A nil one has no room to lend, and refuses nothing.
type Reserve struct {
	file *os.File
	log  *slog.Logger
	// size is that of the whole file.
	size int64

	stop     context.CancelFunc
	watching sync.WaitGroup

	mu   sync.Mutex
	held int64
	// loans counts the work under way that room was freed for.
	loans int
}

// Open takes over the file at path, and fills it as far as the disk allows.
func Open(path string, log *slog.Logger) (*Reserve, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(path), &disk); err != nil {
		return nil, fmt.Errorf("measure the disk of %q: %w", path, err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("reserve room on the disk: %w", err)
	}
	r := &Reserve{file: file, log: log, size: min(maxSize, int64(disk.Blocks*uint64(disk.Bsize)/4))}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return nil, errors.Join(fmt.Errorf("measure %q: %w", path, err), file.Close())
	}
	// A copy of the data folder may have made the file sparse, and then it holds nothing.
	if stat.Blocks*512 >= stat.Size {
		r.held = stat.Size
	}
	r.refill()

	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.watching.Go(func() { r.watch(ctx) })
	return r, nil
}

// Close ends all loans and leaves the file in place, so that the next start has room too.
func (r *Reserve) Close() error {
	r.stop()
	r.watching.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loans = 0
	r.refill()
	return r.file.Close()
}

// watch takes room back as soon as some is freed, and logs each change.
func (r *Reserve) watch(ctx context.Context) {
	for wasFull := false; timing.Sleep(ctx, refillEvery) == nil; {
		err := r.Admit()
		switch {
		case err != nil && !wasFull:
			r.log.Error("refusing new content until there is room on the disk", "cause", err)
		case err == nil && wasFull:
			r.log.Info("the disk has room again")
		}
		wasFull = err != nil
	}
}

// Admit fails with outage.Disk while there is no room for new content.
func (r *Reserve) Admit() error {
	// A file system that reports no size, such as an unbounded tmpfs, has no reserve.
	if r == nil || r.size == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refill()
	if missing := max(r.size-r.held, 0) + contentRoom - r.free(); missing > 0 || r.held < r.size {
		cause := fmt.Errorf("free at least %d MiB in %q", max(missing, 0)>>20+1, filepath.Dir(r.file.Name()))
		return outage.Disk.Because(cause)
	}
	return nil
}

// Spend runs work, and runs it again with room from the reserve if the disk is
// full. Work that fails for that reason must leave nothing that a rerun would repeat.
func (r *Reserve) Spend(work func() error) error {
	if r == nil {
		return work()
	}
	return r.spendDownTo(0, work)
}

// SpendHalf is Spend for work of any size, such as building a bare copy. It
// leaves half of the reserve, so that a token can always be revoked.
func (r *Reserve) SpendHalf(work func() error) error {
	if r == nil {
		return work()
	}
	return r.spendDownTo(r.size/2, work)
}

func (r *Reserve) spendDownTo(floor int64, work func() error) error {
	err := work()
	// The first loan is small, because another program may take what is lent.
	for _, amount := range []int64{smallLoan, r.size} {
		if kind, _ := outage.Of(err); kind != outage.Disk {
			break
		}
		defer r.lend(amount, floor)()
		err = work()
	}
	return err
}

// Lend makes sure of a little free room until end is called. It is for work that
// cannot be run again, such as the server's start and stop.
func (r *Reserve) Lend() (end func()) {
	if r == nil {
		return func() {}
	}
	return r.lend(max(smallLoan-r.free(), 0), 0)
}

func (r *Reserve) lend(amount, floor int64) (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loans++
	if left := max(r.held-amount, floor); left < r.held {
		r.shrinkTo(left)
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.loans--
		r.refill()
	}
}

func (r *Reserve) shrinkTo(size int64) {
	if err := r.file.Truncate(size); err != nil {
		r.log.Error("could not free room from the reserve", "cause", err)
		return
	}
	r.held = size
}

// refill grows the file. It leaves the room of loans alone, unless there is plenty.
func (r *Reserve) refill() {
	if r.held >= r.size || r.loans > 0 && r.free() < 2*r.size {
		return
	}
	for {
		step := min(r.size-r.held, r.free()-slack, maxStep)
		if step <= 0 {
			return
		}
		if err := allocate(r.file, r.held, step); err != nil {
			// A quota, or another program, came first. Part of the step may have been taken.
			r.shrinkTo(r.held)
			return
		}
		r.held += step
	}
}

// free is what the disk has for a user other than root, or zero if it does not say.
func (r *Reserve) free() int64 {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(r.file.Fd()), &disk) != nil {
		return 0
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}

// writeNoise takes room with bytes that a file system cannot compress away.
func writeNoise(file *os.File, offset, length int64) error {
	noise := make([]byte, length)
	rand.Read(noise)
	_, err := file.WriteAt(noise, offset)
	return err
}
