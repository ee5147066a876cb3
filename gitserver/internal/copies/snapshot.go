package copies

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
)

// verifyRest is how many times as long as a verification took the next must
// wait, so that failing requests cannot have a copy read over and over.
const verifyRest = 50

// Snapshot is a repository at one moment. Its refs stay as they are, and its
// objects stay readable, until it is released. A git process in GitDir sees
// that moment or a later one.
type Snapshot struct {
	state *state
	copy  *bareCopy
	// tentative marks a moment that the journal has yet to store.
	tentative bool
}

// Release ends the snapshot's use.
func (s *Snapshot) Release() {
	s.state.release()
	s.copy.done(s.copy)
}

// Hold returns the same moment again, to be released on its own.
func (s *Snapshot) Hold() (*Snapshot, error) {
	if _, err := s.copy.use(s.copy.uid); err != nil {
		return nil, err
	}
	return &Snapshot{state: s.state.clone(), copy: s.copy, tentative: s.tentative}, nil
}

// Seq is that of the last write in it.
func (s *Snapshot) Seq() int64 { return s.state.seq }

// Epoch is that of the history that it holds.
func (s *Snapshot) Epoch() int64 { return s.state.epoch }

// GitDir is the bare repository.
func (s *Snapshot) GitDir() string { return s.copy.gitDir }

// Head is the ref of the default branch, which may not exist yet.
func (s *Snapshot) Head() string { return s.state.head }

// Refs include the server's own.
func (s *Snapshot) Refs() Refs { return s.state.refs }

// Packs hold every object.
func (s *Snapshot) Packs() []*odb.Pack { return s.state.packs }

// Store returns a new reader of the objects.
func (s *Snapshot) Store() *odb.Store {
	return odb.NewStore(s.copy.cache, s.state.facts, s.state.packs)
}

// Doubt checks the copy's files after a failure that damage would explain, and
// has the next use rebuild it if they are damaged. It reports whether they are.
func (s *Snapshot) Doubt() bool {
	c := s.copy
	c.stateMu.Lock()
	start := time.Now()
	due := start.After(c.nextVerify)
	if due {
		c.nextVerify = start.Add(time.Hour) // until this one ends
	}
	c.stateMu.Unlock()
	if due {
		if err := c.verify(); err != nil {
			c.Log.Error("a bare copy is damaged", "uid", c.uid, "cause", err)
			c.suspect.Store(true)
		}
		c.stateMu.Lock()
		c.nextVerify = time.Now().Add(verifyRest * time.Since(start))
		c.stateMu.Unlock()
	}
	return !c.intact()
}

func (c *bareCopy) verify() error {
	if held := c.hold(); held != nil {
		defer held.release()
		for _, pack := range held.packs {
			if err := pack.Verify(); err != nil {
				return err
			}
		}
	}
	// The other files are cheaper to write again than to check.
	unlock, err := c.lock(c.ctx)
	if err != nil {
		return nil // the server is stopping
	}
	defer unlock()
	current := c.hold()
	if current == nil {
		return nil
	}
	defer current.release()
	return errors.Join(os.MkdirAll(filepath.Join(c.gitDir, "refs"), 0o700), current.save(c.gitDir, ""))
}
