package sweep

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// reservationTerm is when a killed upload gives its room back. One that is only
// slow is counted again when it ends.
const reservationTerm = time.Hour

// objectSurvey is what a project's LFS objects call for, by oid.
type objectSurvey struct {
	rows map[string]journal.LFSObject
	// mended rows follow a blob that came, or never did, without their knowing.
	mended map[string]journal.LFSObject
	// leaving were left by a deletion that was cut off.
	leaving []string
	// doubted go unless a pointer names them.
	doubted map[string]bool
}

func (s objectSurvey) isIdle() bool { return len(s.mended)+len(s.leaving)+len(s.doubted) == 0 }

func (r *run) surveyObjects(ctx context.Context, project journal.Project, blobs []blob.Info) (objectSurvey, error) {
	rows, err := r.Journal.LFSObjects(ctx, project.UID)
	if err != nil {
		return objectSurvey{}, err
	}
	found := objectSurvey{rows: rows, mended: map[string]journal.LFSObject{}, doubted: map[string]bool{}}
	// A plain project's pushes are not checked for pointers, and the repository
	// that names its objects may be elsewhere.
	mayDoubt := project.Kind == gitshelf.KindShelf && project.DeletedAt.IsZero()
	if mayDoubt && len(rows) > 0 {
		// Pushes that the database lost may name any object, until a person has brought them back.
		lost, err := r.Journal.Attention(ctx, project.UID, journal.AttentionQuery{
			Owner: journal.RewindOwner, States: []gitshelf.AttentionState{gitshelf.AttentionOpen}, Limit: 1,
		})
		if err != nil {
			return objectSurvey{}, err
		}
		mayDoubt = len(lost) == 0
	}
	for oid, row := range rows {
		switch {
		case row.State == journal.LFSLeaving:
			found.leaving = append(found.leaving, oid)
		case row.State == journal.LFSArriving:
			if r.isPast(row.UsedAt, reservationTerm) {
				found.mended[oid] = journal.LFSObject{}
			}
		case mayDoubt && row.NamedEpoch != project.Epoch && r.isPast(row.UsedAt, Grace):
			found.doubted[oid] = true
		}
	}
	for _, info := range blobs {
		oid, isObject := strings.CutPrefix(info.Key, blob.LFSPrefix(project.UID))
		_, lapsed := found.mended[oid]
		if isObject && (lfspointer.Pointer{OID: oid}).Valid() && (lapsed || rows[oid].State == "") {
			found.mended[oid] = journal.LFSObject{State: journal.LFSStored, Size: info.Size, UsedAt: r.Now()}
		}
	}
	return found, nil
}

func (r *run) applyObjects(ctx context.Context, uid string, found objectSurvey) error {
	if len(found.doubted) > 0 {
		if err := r.clearNamed(ctx, uid, found); err != nil {
			return err
		}
	}
	for oid, next := range found.mended {
		if r.DryRun {
			break
		}
		if err := r.Journal.SwapLFSObject(ctx, uid, oid, found.rows[oid], next, math.MaxInt64); err != nil && !errors.Is(err, journal.ErrMoved) {
			return err
		}
	}
	for oid := range found.doubted {
		found.leaving = append(found.leaving, oid)
	}
	for _, oid := range found.leaving {
		if err := r.retire(ctx, uid, oid, found.rows[oid]); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) retire(ctx context.Context, uid, oid string, seen journal.LFSObject) (err error) {
	if !r.DryRun {
		err = r.LFS.Retire(ctx, uid, oid, seen)
	}
	if errors.Is(err, journal.ErrMoved) {
		return nil // a writer came first
	}
	if err == nil {
		add(&r.report.LFS, seen.Size)
	}
	return err
}

// clearNamed takes the named objects out of doubt. It notes that for the young
// ones too, so a project's copy is read about once a day, and only after an upload.
func (r *run) clearNamed(ctx context.Context, uid string, found objectSurvey) error {
	project, err := r.Journal.Project(ctx, uid)
	if err != nil {
		return err
	}
	return r.eachPointer(ctx, project, func(oid string) {
		delete(found.doubted, oid)
		if row := found.rows[oid]; row.NamedEpoch != project.Epoch && (row.State == journal.LFSStored || row.State == journal.LFSDamaged) {
			row.NamedEpoch = project.Epoch
			found.mended[oid] = row
		}
	})
}

// eachPointer reads unreachable blobs too, since a later push may lean on any.
func (r *run) eachPointer(ctx context.Context, project journal.Project, visit func(oid string)) error {
	snapshot, err := r.Copies.Acquire(ctx, project)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	store := snapshot.Store()
	for _, pack := range snapshot.Packs() {
		// Damage to a disposable copy must not hide a pointer.
		if err := pack.Verify(); err != nil {
			snapshot.CheckForDamage()
			return err
		}
		for id := range pack.IDs() {
			pointer, isPointer, err := pointerIn(store, id)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if isPointer {
				visit(pointer.OID)
			}
		}
	}
	return nil
}

func pointerIn(store *odb.Store, id odb.ID) (lfspointer.Pointer, bool, error) {
	if kind, err := store.Kind(id); err != nil || kind != plumbing.BlobObject {
		return lfspointer.Pointer{}, false, err
	}
	return lfs.PointerAt(store, odb.Entry{Mode: filemode.Regular, Hash: id})
}

const (
	marksFolder = "home/"
	markPrefix  = marksFolder + "sweep-"
)

var errShared = refusal.New(gitshelf.ErrConflict,
	"another journal has swept this blob store, so blobs that look unused may be in use: a copy of this server, or this one before its database was rolled back").
	Fix("give every other server a --blobs prefix of its own; once this one alone uses the store, run: gitshelf sweep --take-over")

// claimStore stops a sweep of a store that a copy of the journal also writes to,
// where the same uids hold blobs that only the other knows. Each sweep leaves a
// new mark in the store and in its journal, so each side finds a mark that it
// never made, long before the grace of the other's first blob ends.
func (r *run) claimStore(ctx context.Context) error {
	earlier, err := r.Journal.Sweeps(ctx)
	if err != nil {
		return err
	}
	own, foreign, err := r.listMarks(ctx, earlier)
	if err != nil {
		return err
	}
	if r.TakeOver {
		own, foreign = append(own, foreign...), nil
	}
	if !r.DryRun {
		err = r.replaceMarks(ctx, own)
	}
	if err == nil && len(foreign) > 0 {
		return errShared
	}
	return err
}

func (r *run) listMarks(ctx context.Context, earlier []journal.Sweep) (own, foreign []string, _ error) {
	for info, err := range r.Blobs.List(ctx, marksFolder) {
		switch mark, isMark := strings.CutPrefix(info.Key, markPrefix); {
		case err != nil:
			return nil, nil, err
		case !isMark:
		case slices.ContainsFunc(earlier, func(sweep journal.Sweep) bool { return sweep.Mark == mark }):
			own = append(own, info.Key)
		default:
			foreign = append(foreign, info.Key)
		}
	}
	return own, foreign, nil
}

func (r *run) replaceMarks(ctx context.Context, old []string) error {
	mark := rand.Text()
	err := r.Journal.AddSweep(ctx, journal.Sweep{Mark: mark, At: r.Now()})
	if err == nil {
		err = r.Reserve.Spend(func() error {
			return r.Blobs.Put(ctx, markPrefix+mark, strings.NewReader(mark), int64(len(mark)))
		})
	}
	for i := 0; err == nil && i < len(old); i++ {
		err = r.Blobs.Delete(ctx, old[i])
	}
	return err
}
