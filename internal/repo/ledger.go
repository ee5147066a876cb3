package repo

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// noEpoch is that of a copy that is unfinished, or not to be trusted.
const noEpoch = -1

// diskEntry is what is known of one copy on disk.
type diskEntry struct {
	uid               string
	epoch, seq, bytes int64
	lastUse           time.Time
}

// ledger lists the copies on disk, open or not.
type ledger struct {
	// copies belong to Tend.
	copies map[string]diskEntry

	mu sync.Mutex
	// used have been used since they were last measured, and maybeObsolete may
	// belong to a deleted project or an older epoch.
	used          map[string]time.Time
	maybeObsolete map[string]bool
	// unchecked have served objects since their files were last checked.
	unchecked map[string]bool
}

func newLedger() *ledger {
	return &ledger{copies: map[string]diskEntry{}, used: map[string]time.Time{}, maybeObsolete: map[string]bool{}, unchecked: map[string]bool{}}
}

func (l *ledger) noteUse(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[uid] = time.Now()
}

func (l *ledger) wantObsoleteCheck(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.maybeObsolete[uid] = true
}

func (l *ledger) wantDamageCheck(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unchecked[uid] = true
}

// wantedDamageChecks returns what wantDamageCheck noted since the last call.
func (l *ledger) wantedDamageChecks() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer clear(l.unchecked)
	return slices.Collect(maps.Keys(l.unchecked))
}

// drain returns what was noted since the last call.
func (l *ledger) drain() (used map[string]time.Time, maybeObsolete []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	used, maybeObsolete = l.used, slices.Collect(maps.Keys(l.maybeObsolete))
	l.used, l.maybeObsolete = map[string]time.Time{}, map[string]bool{}
	return used, maybeObsolete
}

func (l *ledger) total() (bytes int64) {
	for _, s := range l.copies {
		bytes += s.bytes
	}
	return bytes
}

// survey enters the copies that an earlier run left. A folder's time is that of its last use.
func (m *Manager) survey(ctx context.Context) error {
	entries, err := os.ReadDir(m.Dir)
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if uid, isCopy := strings.CutSuffix(entry.Name(), copyEnding); isCopy {
			if info, err := entry.Info(); err == nil {
				m.measure(uid, info.ModTime())
			}
		}
	}
	return err
}

func (m *Manager) measure(uid string, lastUse time.Time) {
	gitDir := m.gitDirOf(uid)
	if _, err := os.Stat(gitDir); err != nil {
		delete(m.ledger.copies, uid)
		return
	}
	marked := m.markerOnDisk(uid)
	m.ledger.copies[uid] = diskEntry{uid: uid, epoch: marked.Epoch, seq: marked.Seq, bytes: diskUse(gitDir), lastUse: lastUse}
}

func (m *Manager) markerOnDisk(uid string) marker {
	marked, err := readTrustedMarker(m.gitDirOf(uid), m.generation)
	if err != nil {
		return marker{Epoch: noEpoch}
	}
	return marked
}

// diskUse counts whole blocks, since most of a small copy's files are far smaller than one.
func diskUse(dir string) (bytes int64) {
	const blockBytes = 512
	// A file that goes meanwhile takes no room.
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += max(info.Sys().(*syscall.Stat_t).Blocks*blockBytes, info.Size())
		}
		return nil
	})
	return bytes
}
