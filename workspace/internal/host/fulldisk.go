package host

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/saving"
)

// roomToLeave is enough for a departure's records, and to park a shelf's usual work.
const roomToLeave = 1 << 20

// isFull finds out by writing, since a file system does not report a user's quota.
func (f folder) isFull() bool {
	probe, err := durable.Stage(f.dir, 0o600, func(w io.Writer) error {
		_, err := w.Write(make([]byte, roomToLeave))
		return err
	})
	if err == nil {
		_ = os.Remove(probe) // It goes with the folder in any case.
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// madeRoom is what makeRoom did.
type madeRoom struct {
	emptied bool
	// lastSave is how the saving stood, and dropped the work that went beyond that.
	lastSave sandbox.SaveStatus
	dropped  error
}

// makeRoom lets a forced departure go on when the disk is full. Every step of one
// is recorded first, so this deletes early what it would drop in the end. The shelf's
// clone goes only if that is not enough.
func (e *Executor) makeRoom(ctx context.Context, name string, to gitshelf.SandboxState) (made madeRoom, _ error) {
	f, err := e.folder(name)
	if err != nil || !f.isFull() {
		return made, err
	}
	unlock, err := f.lock(ctx, filelock.Exclusive)
	if err != nil {
		return made, err
	}
	defer unlock()
	r, err := f.read()
	if err != nil {
		return made, err
	}
	s, err := e.site(f, r)
	if err != nil {
		return made, err
	}
	made = madeRoom{emptied: true, lastSave: saving.Status(s.box.Mounts.Scratch)}
	if r.HoldsWork {
		made.dropped = executor.Departure{Plan: r.Plan, From: r.State, To: to, Force: true}.CheckPublished(ctx, s.runHelper)
	}
	if ctx.Err() != nil {
		return made, ctx.Err()
	}
	if r.Start != "" {
		if err := s.Remove(ctx, s.box); err != nil {
			return made, err
		}
	}
	if err := s.emptyAllButShelf(ctx); err != nil || !f.isFull() {
		return made, err
	}
	return made, errors.Join(s.Reclaim(ctx, s.box), removeAll(s.box.Dir))
}

func (s site) emptyAllButShelf(ctx context.Context) error {
	box := s.box
	box.Mounts.Project = ""
	err := s.Reclaim(ctx, box)
	for _, dir := range box.Mounts.Writable() {
		err = errors.Join(err, removeAll(dir))
		_ = makeReadable(dir) // With no room even for that, the whole box goes next.
	}
	return err
}
