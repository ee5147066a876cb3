// Package repo keeps the bare repositories that git serves from. Each is a
// disposable copy of its project's journal: it is brought up to date before
// every use, and rebuilt when it is missing or suspect.
//
// Invariants:
//
//   - A copy is known by the position of its last write, not by that write's
//     number, and is served only while the journal holds that position.
//   - A copy whose position the journal has lost is set aside, since it may be the
//     only place that has those writes. Nothing here deletes it.
//   - Files change in this order: packs, refs, marker. A copy that does not match
//     its marker is rebuilt, so nothing needs fsync (see trust.go).
//   - A published state never changes. A [Snapshot] holds one, with its packs open,
//     so readers take no lock and outlive a repack.
//
// A copy's lock (bareCopy.updating) is held to change its files, and is taken
// after the write engine's lock on the project. Under it come Manager.mu and
// then bareCopy.stateMu. The ledger's and the checks' mutexes are leaves.
package repo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
	"github.com/gitshelf/gitshelf/internal/store/witness"
)

const (
	// maxOpen bounds the memory that idle copies hold.
	maxOpen          = 128
	objectCacheBytes = 32 << 20
	scratchFolder    = "tmp"
)

// ErrClosed means that the manager has stopped.
var ErrClosed = errors.New("the bare copies are closed")

// Config is what a Manager needs.
type Config struct {
	Dir     string
	Journal interface {
		journal.Projects
		journal.Events
		journal.Repositories
		journal.Replicas
	}
	Blobs blob.Store
	Git   *git.Runner
	Log   *slog.Logger
	// CheckpointEvery is the number of events between checkpoints. Zero makes none.
	CheckpointEvery int64
	// Leases gives each checkpoint to one server. Nil makes a keeper for this manager alone.
	Leases *lease.Keeper
	// Witness, unless nil, is shown each position that a copy is brought to.
	Witness *witness.Witness
	// Budget is the bytes above which Tend evicts copies. Zero is no limit.
	Budget int64
	// Reserve gives a copy room to catch up on a full disk. It may be nil.
	Reserve *reserve.Reserve
	// OnRebuild is called after each rebuild, and OnEvict by Tend after each eviction.
	OnRebuild, OnEvict func()
}

// Manager owns a folder of bare copies. It is safe for concurrent use.
type Manager struct {
	Config
	generation string
	cache      *odb.Cache
	ledger     *ledger
	diskBytes  atomic.Int64
	// ctx outlives any one request, so that work that several wait for goes on.
	ctx  context.Context
	stop context.CancelFunc
	busy sync.WaitGroup

	mu     sync.Mutex
	open   map[string]*bareCopy
	clock  uint64
	closed bool
}

// Open takes over the folder, voiding copies that may have lost writes.
func Open(config Config) (_ *Manager, err error) {
	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	generation, err := claimFolder(config.Dir, bootID())
	if err != nil {
		return nil, fmt.Errorf("open %q: %w", config.Dir, err)
	}
	if config.Leases == nil {
		config.Leases = lease.NewKeeper(config.Journal)
	}
	m := &Manager{Config: config, generation: generation, cache: odb.NewCache(objectCacheBytes), ledger: newLedger(), open: map[string]*bareCopy{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	return m, nil
}

// Close waits for every snapshot to be released, and marks the copies as
// trustworthy across a reboot.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	m.stop()
	m.busy.Wait()
	for _, c := range m.open {
		c.publish(nil)
	}
	return markClean(m.Dir)
}

// Acquire returns the project's repository, at least as new as the given row.
func (m *Manager) Acquire(ctx context.Context, project journal.Project) (*Snapshot, error) {
	c, err := m.pin(project.UID)
	if err != nil {
		return nil, err
	}
	current, err := c.catchUp(ctx, project)
	if err != nil {
		m.unpinAndMeasure(c)
		return nil, fmt.Errorf("bring the copy of %s up to date: %w", project.Name, err)
	}
	m.ledger.noteUse(project.UID)
	return &Snapshot{state: current, copy: c}, nil
}

// Drop removes a project's copy from the disk.
func (m *Manager) Drop(ctx context.Context, uid string) error {
	return m.withLock(ctx, uid, (*bareCopy).discard)
}

func (m *Manager) withLock(ctx context.Context, uid string, do func(*bareCopy) error) error {
	c, err := m.pin(uid)
	if err != nil {
		return err
	}
	defer m.unpinAndMeasure(c)
	unlock, err := c.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return do(c)
}

// Scratch makes a folder from which files can be renamed into a copy. The
// caller removes it; the next start removes any that a crash left.
func (m *Manager) Scratch() (string, error) {
	parent := filepath.Join(m.Dir, scratchFolder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// ForgetObjects lets go of the objects in memory, of all projects.
func (m *Manager) ForgetObjects() { m.cache.Forget() }

// EmptyStore returns a store in which to make a new repository's first objects.
func (m *Manager) EmptyStore() *odb.Store { return odb.NewStore(m.cache, odb.NewFacts(), nil) }

// unpinAndMeasure ends a use, after which the copy is measured again.
func (m *Manager) unpinAndMeasure(c *bareCopy) {
	m.ledger.noteUse(c.uid)
	m.unpin(c)
}

// pin keeps a copy from being evicted, until it is unpinned.
func (m *Manager) pin(uid string) (*bareCopy, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, ErrClosed
	}
	c, ok := m.open[uid]
	if !ok {
		c = newBareCopy(m, uid)
		m.open[uid] = c
	}
	m.clock++
	c.users, c.lastUse = c.users+1, m.clock
	m.busy.Add(1)
	return c, nil
}

func (m *Manager) unpin(c *bareCopy) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.users--; c.users == 0 {
		m.closeIdle()
	}
	m.busy.Done()
}

// closeIdle closes the copies that were used longest ago, until the idle ones
// are within their bounds. The files stay on disk.
func (m *Manager) closeIdle() {
	for budget := idleFileBudget(); ; {
		var oldest *bareCopy
		var files uint64
		for _, c := range m.open {
			if c.users > 0 {
				continue
			}
			files += c.openFiles()
			if oldest == nil || c.lastUse < oldest.lastUse {
				oldest = c
			}
		}
		if oldest == nil || len(m.open) <= maxOpen && files <= budget {
			return
		}
		oldest.publish(nil)
		delete(m.open, oldest.uid)
	}
}

// idleFileBudget is a quarter of the files that the process may have open. The rest
// is for copies in use, connections, git's pipes, the database and the pack cache.
// The limit is read each time, since prlimit can change it while the server runs.
func idleFileBudget() uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // If it fails, no idle copy stays open, which is safe.
	return limit.Cur / 4
}
