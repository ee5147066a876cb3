package lfs

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/quota"
)

const (
	// touchEvery is how stale a row's UsedAt may be, so that most uses write nothing.
	touchEvery = 10 * time.Minute
	// deleteTimeout bounds the deletion of a leaving object's blob, and
	// leavingPatience is when an upload may take that deletion for over.
	deleteTimeout   = time.Minute
	leavingPatience = 10 * time.Minute

	anyRoom = math.MaxInt64
)

// Ledger keeps a row for each object. The rows add up to a project's usage, and
// order a writer that relies on an object against a sweep that would delete it:
// each swaps the row first, and only one of them can win.
type Ledger struct {
	Journal journal.Journal
	Meter   quota.Meter
	Now     func() time.Time
}

type row = journal.LFSObject

// change applies edit to the row until no other change comes between.
func (l *Ledger) change(ctx context.Context, uid, oid string, room int64, edit func(*row) error) (row, error) {
	for {
		old, err := l.Journal.LFSObject(ctx, uid, oid)
		if err != nil {
			return old, err
		}
		next := old
		if err := edit(&next); err != nil || next == old {
			return old, err
		}
		if err := l.Journal.SwapLFSObject(ctx, uid, oid, old, next, room); !errors.Is(err, journal.ErrMoved) {
			return next, err
		}
	}
}

// touch keeps sweeps off an object for a while, and reports whether its blob, if
// there is one, can be relied on. A sweep gives a blob without a row a fresh one.
func (l *Ledger) touch(ctx context.Context, uid, oid string) (bool, error) {
	touched, err := l.change(ctx, uid, oid, anyRoom, func(r *row) error {
		if now := l.Now(); (r.State == journal.LFSStored || r.State == journal.LFSArriving) && now.Sub(r.UsedAt) > touchEvery {
			r.UsedAt = now
		}
		return nil
	})
	return touched.State != journal.LFSLeaving && touched.State != journal.LFSDamaged, err
}

// reserve takes the object's room under the quota before any byte is stored, so
// that uploads side by side cannot pass it. It returns the row's new UsedAt, or
// zero if another upload of the object has the room already.
func (l *Ledger) reserve(ctx context.Context, uid string, p lfspointer.Pointer) (since time.Time, _ error) {
	if err := l.Meter.Reserve.Admit(); err != nil {
		return since, err
	}
	project, err := l.Journal.Project(ctx, uid)
	if err != nil {
		return since, err
	}
	room := int64(anyRoom)
	if l.Meter.Limit(project.Project) > 0 {
		usage, err := l.Meter.Usage(ctx, project.Project)
		room = usage.Quota - usage.Repository - usage.Saves
		if err != nil {
			return since, err
		}
	}
	var isShared bool
	reserved, err := l.change(ctx, uid, p.OID, room, func(r *row) error {
		isShared = r.State == journal.LFSArriving
		return l.arrive(r, p)
	})
	if !isShared {
		since = reserved.UsedAt
	}
	if !errors.Is(err, journal.ErrNoRoom) {
		return since, err
	}
	usage, err := l.Meter.Usage(ctx, project.Project)
	if err != nil {
		return since, err
	}
	return since, quota.Refuse(project.Name, usage, p.Size)
}

func (l *Ledger) arrive(r *row, p lfspointer.Pointer) error {
	now := l.Now()
	switch {
	case r.State == journal.LFSLeaving && now.Sub(r.UsedAt) < leavingPatience:
		return refusal.New(gitshelf.ErrUnavailable, "LFS object %s is being swept, as no commit named it", p.OID).
			Fix("push again in a few seconds, or if the sweep was cut off, in %.0f minutes", leavingPatience.Minutes())
	case r.State == journal.LFSLeaving || r.State == journal.LFSArriving || r.State == "":
		// One that gave too small a size must not make room for another.
		r.State, r.Size = journal.LFSArriving, max(r.Size, p.Size)
	}
	r.UsedAt = now
	return nil
}

// settle records how an upload ended. One that failed gives back only room that
// no other upload may be using. A row that it leaves wrong, a sweep mends.
func (l *Ledger) settle(ctx context.Context, uid string, p lfspointer.Pointer, since time.Time, stored bool) error {
	_, err := l.change(context.WithoutCancel(ctx), uid, p.OID, anyRoom, func(r *row) error {
		if stored {
			r.State, r.Size, r.UsedAt = journal.LFSStored, p.Size, l.Now()
		} else if r.State == journal.LFSArriving && r.UsedAt.Equal(since) {
			*r = row{}
		}
		return nil
	})
	return err
}

// Retire deletes an object whose row is still as given, or fails with journal.ErrMoved.
func (s Store) Retire(ctx context.Context, uid, oid string, seen journal.LFSObject) error {
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	leaving := row{State: journal.LFSLeaving, Size: seen.Size, UsedAt: s.Ledger.Now()}
	if err := s.Ledger.Journal.SwapLFSObject(ctx, uid, oid, seen, leaving, anyRoom); err != nil {
		return err
	}
	if err := s.Blobs.Delete(ctx, blob.LFSPrefix(uid)+oid); err != nil {
		return err
	}
	return s.Ledger.Journal.SwapLFSObject(ctx, uid, oid, leaving, row{}, anyRoom)
}

// Erase deletes an object, whoever relies on it. A missing one is no error.
func (s Store) Erase(ctx context.Context, uid, oid string) error {
	for {
		seen, err := s.Ledger.Journal.LFSObject(ctx, uid, oid)
		if err == nil {
			err = s.Retire(ctx, uid, oid, seen)
		}
		if !errors.Is(err, journal.ErrMoved) {
			return err
		}
	}
}
