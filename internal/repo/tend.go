package repo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	tendEvery = time.Second
	// checkedPerRound bounds what an idle server asks of the journal.
	checkedPerRound = 250
)

// Tend keeps the folder under its budget, removes the copies of deleted projects
// and of older epochs, and checks those in use for damage, until ctx ends. One
// call may run at a time.
func (m *Manager) Tend(ctx context.Context) {
	if err := m.survey(ctx); err != nil && ctx.Err() == nil {
		m.Log.Warn("could not list the bare copies", "cause", err)
	}
	var unvisited []string
	for failing := false; ; {
		err := m.tend(ctx, &unvisited)
		if err != nil && !failing && ctx.Err() == nil {
			m.Log.Warn("could not tend the bare copies", "cause", err)
		}
		failing = err != nil
		select {
		case <-time.After(tendEvery):
		case <-ctx.Done():
			return
		}
	}
}

// Recheck has a project's copy checked in the next round. All are checked in turn anyway.
func (m *Manager) Recheck(uid string) { m.ledger.wantObsoleteCheck(uid) }

func (m *Manager) tend(ctx context.Context, unvisited *[]string) (err error) {
	used, maybeObsolete := m.ledger.drain()
	for uid, at := range used {
		_ = os.Chtimes(m.gitDirOf(uid), at, at) // for the next run's survey; the copy may be gone
		m.measure(uid, at)
	}
	for _, uid := range m.ledger.wantedDamageChecks() {
		if !m.checkInBackground(uid) {
			m.ledger.wantDamageCheck(uid)
		}
	}
	if len(*unvisited) == 0 {
		*unvisited = slices.Collect(maps.Keys(m.ledger.copies))
	}
	next := min(len(*unvisited), checkedPerRound)
	maybeObsolete, *unvisited = append(maybeObsolete, (*unvisited)[:next]...), (*unvisited)[next:]
	maybeObsolete = slices.DeleteFunc(maybeObsolete, func(uid string) bool { return m.ledger.copies[uid].uid == "" })
	for uids := range slices.Chunk(maybeObsolete, checkedPerRound) {
		err = errors.Join(err, m.removeObsolete(ctx, uids))
	}
	err = errors.Join(err, m.evict())
	m.diskBytes.Store(m.ledger.total())
	return err
}

// DiskBytes is what the copies took in Tend's last round.
func (m *Manager) DiskBytes() int64 { return m.diskBytes.Load() }

func (m *Manager) removeObsolete(ctx context.Context, uids []string) error {
	histories, err := m.Journal.Histories(ctx, uids)
	if err != nil {
		return err
	}
	known := map[string]journal.History{}
	for _, history := range histories {
		known[history.ProjectUID] = history
	}
	for _, uid := range uids {
		switch history, exists := known[uid]; {
		case exists && m.ledger.copies[uid].epoch != history.Epoch:
			// Even from under a reader: it may hold what a purge has erased.
			_, failure := m.remove(uid, func(*bareCopy) bool { return m.markerOnDisk(uid).Epoch != history.Epoch && m.stillAt(ctx, history) })
			err = errors.Join(err, failure)
		case exists && m.ledger.copies[uid].seq > history.Position.Seq:
			err = errors.Join(err, m.SetAsideIfLost(ctx, uid))
			m.measure(uid, m.ledger.copies[uid].lastUse)
		case !exists || history.Deleted:
			_, failure := m.remove(uid, (*bareCopy).closeIfIdle)
			err = errors.Join(err, failure)
		}
	}
	return err
}

// stillAt tells a copy of an older epoch from one of an epoch that has only just begun.
func (m *Manager) stillAt(ctx context.Context, history journal.History) bool {
	project, err := m.Journal.Project(ctx, history.ProjectUID)
	return err == nil && project.Epoch == history.Epoch
}

// evict removes idle copies, the least recently used first, until the rest fit the budget.
func (m *Manager) evict() (err error) {
	excess := m.ledger.total() - m.Budget
	if m.Budget == 0 || excess <= 0 {
		return nil
	}
	for _, oldest := range slices.SortedFunc(maps.Values(m.ledger.copies), func(a, b diskEntry) int { return a.lastUse.Compare(b.lastUse) }) {
		removed, failure := m.remove(oldest.uid, (*bareCopy).closeIfIdle)
		if err = errors.Join(err, failure); !removed {
			continue
		}
		m.OnEvict()
		excess -= oldest.bytes
		if excess <= 0 {
			break
		}
	}
	return err
}

// remove discards a copy if may says so under its lock. It passes over one that is being written.
func (m *Manager) remove(uid string, may func(*bareCopy) bool) (removed bool, _ error) {
	c, err := m.pin(uid)
	if err != nil {
		return false, err
	}
	defer m.unpin(c)
	select {
	case c.updating <- struct{}{}:
		defer func() { <-c.updating }()
	default:
		return false, nil
	}
	if !may(c) {
		return false, nil
	}
	if err := c.discard(); err != nil {
		return false, err
	}
	delete(m.ledger.copies, uid)
	return true, nil
}

// closeIfIdle is for the copy's one user, who holds its lock. Whoever comes next
// finds no state, and so waits for that lock.
func (c *bareCopy) closeIfIdle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users == 1 {
		c.publish(nil)
	}
	return c.users == 1
}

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
