package repo

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A disk can change a byte without an error. git copies stored objects into a
// fetch's answer without inflating them, so such damage may show only to the
// client. Copies are therefore checked when they serve objects, and not just
// when something fails.

const (
	// checkRest is how many times as long as a check took the next must wait. So
	// a copy is being checked for about 2% of the time, however often it is fetched.
	checkRest = 50
	// restRate bounds that wait by the copy's size, at this many bytes a second. On a
	// busy machine a check mostly waits for a core, and damage would stay for many minutes.
	restRate = 10 << 20
	// maxCheckedFirst is the size up to which a fetch waits for the check. A larger
	// copy is checked in the background, and the fetches until then may fail.
	maxCheckedFirst = 32 << 20
)

// checks says when a copy's files are read next.
type checks struct {
	mu      sync.Mutex
	running bool
	next    time.Time
}

// begin reports whether a check is due. If it is, the caller must call end.
func (k *checks) begin() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.running || time.Now().Before(k.next) {
		return false
	}
	k.running = true
	return true
}

func (k *checks) end(rest time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.running, k.next = false, time.Now().Add(rest)
}

// restAfter returns the wait after a check that took so long to read packs of that size.
func restAfter(reading time.Duration, size int64) time.Duration {
	return min(checkRest*reading, time.Duration(1+size/restRate)*time.Second)
}

// CheckForDamage checks the copy's files after a failure that damage would explain, and
// has the next use rebuild it if they are damaged. It reports whether they are.
func (s *Snapshot) CheckForDamage() bool {
	if !s.copy.checkIfDue(allFiles) {
		s.copy.ledger.wantDamageCheck(s.copy.uid)
	}
	return !s.copy.intact()
}

// AcquireChecked is Acquire for a caller that will send stored objects on unread.
// An answer that is cached needs no check: making it ran one, or asked for one.
func (m *Manager) AcquireChecked(ctx context.Context, project journal.Project, isCached func(*Snapshot) bool) (*Snapshot, error) {
	snapshot, err := m.Acquire(ctx, project)
	if err != nil || isCached(snapshot) {
		return snapshot, err
	}
	c := snapshot.copy
	if snapshot.Size() > maxCheckedFirst || !c.checkIfDue(packsOnly) {
		m.ledger.wantDamageCheck(c.uid)
	}
	if c.intact() {
		return snapshot, nil
	}
	snapshot.Release()
	return m.Acquire(ctx, project)
}

// Check reads the whole of a project's copy now, if this server has one. It
// returns the damage that it found, after which the next use rebuilds the copy.
func (m *Manager) Check(ctx context.Context, uid string) (damage, err error) {
	err = m.withLock(ctx, uid, func(c *bareCopy) error {
		held := c.hold()
		if held == nil {
			marked := m.markerOnDisk(uid)
			if marked.Epoch == noEpoch {
				return nil
			}
			held, damage = loadState(c.gitDir, c.generation, marked.Epoch)
		}
		if damage == nil {
			defer held.release()
			damage = errors.Join(held.checkPacks(), held.checkFiles(c.gitDir))
		}
		if damage == nil {
			return nil
		}
		c.noteDamage(damage)
		return c.discard()
	})
	return damage, err
}

// checkInBackground reports whether the copy no longer waits for a check.
func (m *Manager) checkInBackground(uid string) bool {
	c, err := m.pin(uid)
	if err != nil {
		return true
	}
	if !c.checks.begin() {
		m.unpin(c)
		return false
	}
	go func() {
		defer m.unpin(c)
		c.runCheck(allFiles)
	}()
	return true
}

// checkScope says which of a copy's files a check reads.
type checkScope int

const (
	packsOnly checkScope = iota
	// allFiles adds the small files that only git reads, and needs the copy's lock.
	allFiles
)

// checkIfDue reports whether it ran the check.
func (c *bareCopy) checkIfDue(scope checkScope) bool {
	due := c.checks.begin()
	if due {
		c.runCheck(scope)
	}
	return due
}

// runCheck follows a checks.begin that returned true.
func (c *bareCopy) runCheck(scope checkScope) {
	began := time.Now()
	size, damage := c.checkPacks()
	rest := restAfter(time.Since(began), size) // The wait for the copy's lock, below, does not count.
	defer c.checks.end(rest)
	if damage == nil && scope == allFiles {
		damage = c.checkSmallFiles()
	}
	c.noteDamage(damage)
}

func (c *bareCopy) noteDamage(damage error) {
	if damage != nil {
		c.Log.Error("a bare copy is damaged, and will be rebuilt", "uid", c.uid, "cause", damage)
		c.suspect.Store(true)
	}
}

func (c *bareCopy) checkPacks() (size int64, damage error) {
	held := c.hold()
	if held == nil {
		return 0, nil
	}
	defer held.release()
	damage = held.checkPacks()
	if damage != nil && c.rebuiltSince(held) {
		return 0, nil // Its files were meant to go.
	}
	return held.size(), damage
}

func (c *bareCopy) rebuiltSince(earlier *state) bool {
	c.stateMu.Lock()
	defer c.stateMu.Unlock()
	return c.current == nil || c.current.build != earlier.build
}

func (c *bareCopy) checkSmallFiles() error {
	unlock, err := c.lock(c.ctx)
	if err != nil {
		return nil // The server is stopping.
	}
	defer unlock()
	held := c.hold()
	if held == nil {
		return nil
	}
	defer held.release()
	return held.checkFiles(c.gitDir)
}
