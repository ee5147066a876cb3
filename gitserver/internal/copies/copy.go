package copies

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf/internal/journal"
)

const copyEnding = ".git"

// bareCopy is one project's repository on disk.
type bareCopy struct {
	*Manager
	uid, gitDir string
	// users and lastUse belong to the manager's mutex.
	users   int
	lastUse uint64

	// updating is held by whoever changes the files. Readers of a current
	// state never wait for it.
	updating    chan struct{}
	suspect     atomic.Bool
	maintaining atomic.Bool
	// checkpointed is a sequence number from which the next checkpoint is counted. It may lag.
	checkpointed atomic.Int64

	stateMu    sync.Mutex
	current    *state
	nextVerify time.Time
}

func (m *Manager) gitDirOf(uid string) string { return filepath.Join(m.Dir, uid+copyEnding) }

func newBareCopy(m *Manager, uid string) *bareCopy {
	return &bareCopy{Manager: m, uid: uid, gitDir: m.gitDirOf(uid), updating: make(chan struct{}, 1)}
}

func (c *bareCopy) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case c.updating <- struct{}{}:
		return func() { <-c.updating }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// hold returns a clone of the current state, or nil.
func (c *bareCopy) hold() *state {
	c.stateMu.Lock()
	defer c.stateMu.Unlock()
	if c.current == nil {
		return nil
	}
	return c.current.clone()
}

// publish takes over next, which may be nil.
func (c *bareCopy) publish(next *state) {
	c.stateMu.Lock()
	previous := c.current
	c.current = next
	c.stateMu.Unlock()
	if previous != nil {
		previous.release()
	}
}

// discard removes the marker first, so that a partial removal is no copy.
func (c *bareCopy) discard() error {
	c.publish(nil)
	c.suspect.Store(false)
	if err := os.Remove(filepath.Join(c.gitDir, markerFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(c.gitDir)
}

// intact is cheap enough for every request, and notices a deleted folder.
func (c *bareCopy) intact() bool {
	_, err := os.Stat(filepath.Join(c.gitDir, markerFile))
	return err == nil && !c.suspect.Load()
}

func (c *bareCopy) holdIfCurrent(project journal.Project) *state {
	held := c.hold()
	if held != nil && (!held.covers(project) || !c.intact()) {
		held.release()
		return nil
	}
	return held
}

// catchUp returns a state that covers project, for the caller to release.
func (c *bareCopy) catchUp(ctx context.Context, project journal.Project) (*state, error) {
	if held := c.holdIfCurrent(project); held != nil {
		return held, nil
	}
	unlock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if held := c.holdIfCurrent(project); held != nil {
		return held, nil
	}
	next, err := c.update()
	if errors.Is(err, errOvertaken) {
		next, err = c.update()
	}
	if err != nil {
		return nil, err
	}
	c.publish(next.clone())
	c.maintainLater(next)
	return next, nil
}

var (
	errSuspect   = errors.New("the copy is suspect")
	errOvertaken = errors.New("the journal changed during a rebuild")
)

func (c *bareCopy) update() (*state, error) {
	// The caller's row may be older than what others have already been served.
	project, err := c.Journal.Project(c.ctx, c.uid)
	if err != nil {
		return nil, err
	}
	next, err := c.advance(project)
	if err == nil || isPassing(err) {
		return next, err
	}
	// Falling behind a checkpoint is routine for a replica that others have written past.
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, journal.ErrCompacted) {
		c.Log.Warn("rebuilding a bare copy", "project", project.Name, "cause", err)
	}
	if next, err = c.rebuild(project); err != nil {
		if now, _ := c.Journal.Project(c.ctx, c.uid); now.Epoch > project.Epoch {
			err = errors.Join(errOvertaken, err)
		}
	}
	return next, err
}

// advance replays onto the copy that is open or on disk.
func (c *bareCopy) advance(project journal.Project) (next *state, err error) {
	if c.suspect.Load() {
		return nil, errSuspect
	}
	if !c.intact() {
		return nil, fs.ErrNotExist
	}
	if next = c.hold(); next == nil {
		if next, err = loadState(c.gitDir, c.generation, project.Epoch); err != nil {
			return nil, err
		}
	}
	if next.epoch != project.Epoch || next.seq > project.RepoSeq {
		err = errors.New("the copy is of another history")
	} else {
		err = c.replay(next, project)
	}
	if err != nil {
		next.release()
		return nil, err
	}
	return next, nil
}
