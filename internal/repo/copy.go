package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gitshelf/gitshelf/internal/store/journal"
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
	// inlineBytes counts the packs that the database has gained since.
	inlineBytes atomic.Int64
	// counted says that inlineBytes began at the journal's sum, and so has what came before this copy was opened.
	counted   atomic.Bool
	shrinking shrinking

	checks checks
	// confirmed spares the journal a question when the last write moved no ref.
	confirmed atomic.Pointer[confirmation]

	stateMu sync.Mutex
	current *state
}

// confirmation says that the history of a project's row includes a copy's position.
type confirmation struct{ row, copy journal.Position }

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

// openFiles counts the descriptors that the current state holds: one for each pack.
func (c *bareCopy) openFiles() uint64 {
	c.stateMu.Lock()
	defer c.stateMu.Unlock()
	if c.current == nil {
		return 0
	}
	return uint64(len(c.current.packs))
}

// intact is cheap enough for every request, and notices a deleted folder.
func (c *bareCopy) intact() bool {
	_, err := os.Stat(filepath.Join(c.gitDir, markerFile))
	return err == nil && !c.suspect.Load()
}

func (c *bareCopy) holdIfCurrent(ctx context.Context, project journal.Project) *state {
	held := c.hold()
	if held != nil && (!held.reaches(project) || !c.intact() || !c.isInHistory(ctx, held.at, project)) {
		held.release()
		return nil
	}
	return held
}

// isInHistory tells a copy that is ahead of the caller's row, as another's write
// leaves it, from one with writes that the journal has lost. On a journal error
// it returns false, and the update that follows reports the error.
func (c *bareCopy) isInHistory(ctx context.Context, at journal.Position, project journal.Project) bool {
	pair := confirmation{row: project.Position(), copy: at}
	if known := c.confirmed.Load(); pair.row == at || known != nil && *known == pair {
		return true
	}
	held, _ := journal.Holds(ctx, c.Journal, c.uid, at)
	if held && at.Seq <= project.Seq {
		c.confirmed.Store(new(pair))
	}
	return held
}

// catchUp returns a state that covers project, for the caller to release.
func (c *bareCopy) catchUp(ctx context.Context, project journal.Project) (*state, error) {
	if held := c.holdIfCurrent(ctx, project); held != nil {
		return held, nil
	}
	unlock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if held := c.holdIfCurrent(ctx, project); held != nil {
		return held, nil
	}
	var next *state
	err = c.Reserve.SpendHalf(func() (err error) {
		if next, err = c.update(); errors.Is(err, errOvertaken) {
			next, err = c.update()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	c.publish(next.clone())
	if !c.counted.Load() {
		_, _ = c.lastCheckpoint(ctx) // The copy is good without the count, which the next maintenance asks for again.
	}
	c.maintainLater(next)
	return next, nil
}

var (
	errSuspect      = errors.New("the copy is suspect")
	errOtherHistory = errors.New("the copy is of another history")
	errOvertaken    = errors.New("the journal's history was replaced while a copy read it")
)

// update brings the copy to the journal's present. The caller holds its lock.
func (c *bareCopy) update() (*state, error) {
	// The caller's row may be older than what others have already been served.
	project, err := c.Journal.Project(c.ctx, c.uid)
	if err != nil {
		return nil, err
	}
	if c.Witness != nil {
		_, _ = c.Witness.Observe(c.ctx, c.uid, project.Position()) // A loss is reported by whoever watches for them.
	}
	next, err := c.advance(project)
	if err == nil || isTransient(err) {
		return next, err
	}
	// Falling behind a checkpoint is routine for a replica that others have written past.
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, journal.ErrCompacted) {
		c.Log.Warn("rebuilding a bare copy", "project", project.Name, "cause", err)
	}
	if next, err = c.rebuild(project); err != nil && c.historyChanged(project) {
		err = errors.Join(errOvertaken, err)
	}
	return next, err
}

// historyChanged reports whether a purge, or a database that went back in time, has outdated the row.
func (c *bareCopy) historyChanged(project journal.Project) bool {
	now, _ := c.Journal.Project(c.ctx, c.uid)
	held, err := journal.Holds(c.ctx, c.Journal, c.uid, project.Position())
	return now.Epoch > project.Epoch || err == nil && !held
}

// advance replays onto the copy that is open or on disk.
func (c *bareCopy) advance(project journal.Project) (next *state, err error) {
	if c.suspect.Load() {
		return nil, errSuspect
	}
	if !c.intact() {
		return nil, fs.ErrNotExist
	}
	next = c.hold()
	if next == nil {
		if next, err = loadState(c.gitDir, c.generation, project.Epoch); err != nil {
			return nil, err
		}
	}
	switch held, readErr := journal.Holds(c.ctx, c.Journal, c.uid, next.at); {
	case readErr != nil:
		err = fmt.Errorf("%w: %w", errSource, readErr)
	case !held || next.epoch != project.Epoch || next.at.Seq > project.RepoSeq:
		err = errOtherHistory
	default:
		err = c.replay(next, project)
	}
	if err != nil {
		next.release()
		return nil, err
	}
	return next, nil
}
