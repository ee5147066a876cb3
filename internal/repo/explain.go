package repo

import (
	"context"
	"errors"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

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
