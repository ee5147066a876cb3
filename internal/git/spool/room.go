package spool

import (
	"math"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/git"
)

// SpareBytes of the disk are left for pushes.
const SpareBytes = 128 << 20

// Unnamed makes a file that neither a crash nor a purge can leave behind.
func Unnamed(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "answer-")
	if err == nil {
		_ = os.Remove(file.Name()) // or it goes with its folder
	}
	return file, err
}

// FreeBytes is what the disk of dir has left, or 0 if it does not say.
func FreeBytes(dir string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}

// FileLimit is how many files this process may have open.
func FileLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, math.MaxInt32))
}

type usage struct{ files, bytes int64 }

func (u usage) plus(other usage) usage { return usage{u.files + other.files, u.bytes + other.bytes} }

func (u usage) fitsIn(room usage, parts int64) bool {
	return u.files <= room.files/parts && u.bytes <= room.bytes/parts
}

// ledger lets spools take an eighth of the open files, and half of the disk that
// is not spare. One project may take half of that, and one caller a quarter.
type ledger struct {
	freeBytes func(dir string) int64
	fileLimit func() int

	mu       sync.Mutex
	total    usage
	projects map[string]usage
	callers  map[git.Owner]usage
}

// shares is one for the process, as the limit on open files is.
var shares = newLedger(FreeBytes, FileLimit)

func newLedger(freeBytes func(string) int64, fileLimit func() int) *ledger {
	return &ledger{freeBytes: freeBytes, fileLimit: fileLimit, projects: map[string]usage{}, callers: map[git.Owner]usage{}}
}

func (l *ledger) take(owner git.Owner, needed usage, dir string) bool {
	free, files := l.freeBytes(dir), l.fileLimit()
	l.mu.Lock()
	defer l.mu.Unlock()
	room := usage{files: int64(files) / 8, bytes: (free + l.total.bytes - SpareBytes) / 2}
	fits := l.total.plus(needed).fitsIn(room, 1) &&
		l.projects[owner.Project].plus(needed).fitsIn(room, 2) &&
		l.callers[owner].plus(needed).fitsIn(room, 4)
	if fits {
		l.add(owner, needed)
	}
	return fits
}

func (l *ledger) giveBack(owner git.Owner, taken usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(owner, usage{-taken.files, -taken.bytes})
}

func (l *ledger) add(owner git.Owner, change usage) {
	l.total = l.total.plus(change)
	addTo(l.projects, owner.Project, change)
	addTo(l.callers, owner, change)
}

func addTo[Key comparable](used map[Key]usage, key Key, change usage) {
	used[key] = used[key].plus(change)
	if used[key] == (usage{}) {
		delete(used, key)
	}
}
