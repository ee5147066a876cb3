package repo

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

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
	s.copy.unpinAndMeasure(s.copy)
}

// Hold returns the same moment again, to be released on its own.
func (s *Snapshot) Hold() (*Snapshot, error) {
	if _, err := s.copy.pin(s.copy.uid); err != nil {
		return nil, err
	}
	return &Snapshot{state: s.state.clone(), copy: s.copy, tentative: s.tentative}, nil
}

// Seq is that of the last write in it.
func (s *Snapshot) Seq() int64 { return s.state.at.Seq }

// Version is the key under which to cache what git says of the snapshot. It
// changes with each write, and when the copy is rebuilt, as after damage.
func (s *Snapshot) Version() string {
	return fmt.Sprintf("%d %d %q", s.state.build, s.state.at.Seq, s.state.head)
}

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

// Size is that of the packs.
func (s *Snapshot) Size() int64 { return s.state.size() }

// Follows reports whether the snapshot has all that an earlier one of the same
// epoch had. It does unless the database went back in time between the two.
func (s *Snapshot) Follows(ctx context.Context, earlier *Snapshot) (bool, error) {
	if s.state.build == earlier.state.build {
		return true, nil
	}
	return journal.Holds(ctx, s.copy.Journal, s.copy.uid, earlier.state.at)
}

// Explain turns the failures that a retry can mend into refusals.
func Explain(err error) error {
	switch {
	case errors.Is(err, git.ErrBusy):
		return refusal.New(gitshelf.ErrUnavailable, "the server is busy: its queue for git processes is full").
			Fix("try again in a few seconds, or start the server with a higher --max-git-processes or --git-queue")
	case errors.Is(err, ErrClosed):
		return refusal.ErrStopping
	}
	return err
}

// Diagnose is Explain for a failure to read the snapshot. It has the copy
// checked when damage could be the cause.
func (s *Snapshot) Diagnose(err error) error {
	_, gitFailed := errors.AsType[*git.ExitError](err)
	if (gitFailed || errors.Is(err, odb.ErrCorrupt)) && s.CheckForDamage() {
		return refusal.New(gitshelf.ErrUnavailable, "the server's copy of the repository was damaged, and will be rebuilt; nothing is lost").
			Fix("try again")
	}
	if errors.Is(err, odb.ErrBusy) && !errors.Is(err, context.Canceled) {
		return refusal.New(gitshelf.ErrUnavailable, "the server is busy with other large files and folders").Fix("try again in a few seconds")
	}
	return Explain(err)
}
