// Package largefiles reads and stores a project's Git LFS objects.
package largefiles

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/purged"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Purges
	}
	Access *access.Checker
	LFS    lfs.Store
	Pasts  *purged.Cache
	// MaxBytes is the size of the largest object.
	MaxBytes int64
}

// Reader is one project's large files, for a caller who may read them.
type Reader struct {
	store   lfs.Store
	project gitshelf.Project
	purged  purgedLFS
}

// Writer is the same for a caller who may also add to them.
type Writer struct {
	Reader
	maxBytes int64
}

// Reader authorizes one request's reads of large files.
func (s *Service) Reader(ctx context.Context, call access.Call, name string) (Reader, error) {
	return s.openLFS(ctx, call, name, auth.ReadProject)
}

// Writer authorizes one request's uploads of large files.
func (s *Service) Writer(ctx context.Context, call access.Call, name string) (Writer, error) {
	reader, err := s.openLFS(ctx, call, name, auth.WriteProject)
	return Writer{Reader: reader, maxBytes: s.MaxBytes}, err
}

func (s *Service) openLFS(ctx context.Context, call access.Call, name string, action auth.Action) (Reader, error) {
	project, err := s.Access.Open(ctx, call, name, action)
	if err != nil {
		return Reader{}, err
	}
	purged, err := s.purgedLFS(ctx, project)
	return Reader{store: s.LFS, project: project.Project, purged: purged}, err
}

// Require refuses an object that the project does not hold.
func (r Reader) Require(ctx context.Context, p lfspointer.Pointer) error {
	if err := cmp.Or(lfs.Check(p), r.purged.refuseRead(p)); err != nil {
		return err
	}
	present, err := r.store.Has(ctx, r.project.UID, p)
	if err == nil && !present {
		return r.missing(p)
	}
	return err
}

// Open streams an object.
func (r Reader) Open(ctx context.Context, p lfspointer.Pointer) (io.ReadSeekCloser, error) {
	if err := cmp.Or(lfs.Check(p), r.purged.refuseRead(p)); err != nil {
		return nil, err
	}
	content, err := r.store.Open(ctx, r.project.UID, p)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, r.missing(p)
	}
	return content, err
}

// Presign returns a URL at which the blob store itself serves an object that is
// present, or "" if it cannot.
func (r Reader) Presign(ctx context.Context, p lfspointer.Pointer, ttl time.Duration) (string, error) {
	presigner, ok := r.store.Blobs.(blob.Presigner)
	if !ok || p.Size == 0 {
		return "", nil
	}
	return presigner.Presign(ctx, lfs.Key(r.project.UID, p), ttl)
}

func (r Reader) missing(p lfspointer.Pointer) error {
	return refusal.New(gitshelf.ErrNotFound, "%s has no LFS object %s of %d bytes", r.project.Name, p.OID, p.Size).
		Fix("in a clone that has the file, run: git lfs push --object-id origin %s", p.OID)
}

// Wants reports whether an object has yet to be uploaded, and refuses one that
// may not be.
func (w Writer) Wants(ctx context.Context, p lfspointer.Pointer) (bool, error) {
	if err := w.purged.refuseWrite(p); err != nil {
		return false, err
	}
	present, err := w.store.Keep(ctx, w.project.UID, p)
	if err != nil || present {
		return false, err
	}
	return true, w.admit(p)
}

// AdmitAll refuses a batch whose wanted objects do not fit the quota together,
// so that none of them is sent in vain.
func (w Writer) AdmitAll(ctx context.Context, wanted []lfspointer.Pointer) error {
	ledger := w.store.Ledger
	if ledger.Meter.Limit(w.project) == 0 {
		return nil
	}
	var more int64
	for _, p := range wanted {
		// One that was lost or cut off is counted already.
		counted, err := ledger.Journal.LFSObject(ctx, w.project.UID, p.OID)
		if err != nil {
			return err
		}
		more += max(p.Size-counted.Size, 0)
	}
	return ledger.Meter.Admit(ctx, w.project, more)
}

// Put streams an object in.
func (w Writer) Put(ctx context.Context, p lfspointer.Pointer, content io.Reader) error {
	if err := w.purged.refuseWrite(p); err != nil {
		return err
	}
	if err := w.admit(p); err != nil {
		return err
	}
	if err := w.store.Put(ctx, w.project.UID, p, content); err != nil {
		return err
	}
	return w.purged.undoIfOvertaken(ctx, p)
}

func (w Writer) admit(p lfspointer.Pointer) error {
	if p.Size <= w.maxBytes {
		return lfs.Check(p)
	}
	return refusal.New(gitshelf.ErrTooLarge, "LFS object %.64s has %d bytes, over the limit of %s", p.OID, p.Size, humanize.IBytes(uint64(w.maxBytes))).
		Fix("take the file out of your commits (git lfs ls-files --all --long names it), or start the server with a higher --max-lfs-size")
}

// purgedLFS refuses the objects that a project's purges erased, or have yet to delete.
type purgedLFS struct {
	service *Service
	project journal.Project
	past    purged.Past
}

func (s *Service) purgedLFS(ctx context.Context, project journal.Project) (purgedLFS, error) {
	past, err := s.Pasts.Of(ctx, s.Journal, project)
	return purgedLFS{service: s, project: project, past: past}, err
}

func (g purgedLFS) refuseRead(p lfspointer.Pointer) error {
	if !g.past.TookLFS(p.OID) {
		return nil
	}
	return refusal.New(gitshelf.ErrNotFound, "an admin purged LFS object %.12s from %s", p.OID, g.project.Name).
		Fix("only the old history names it, so move to the new one:\n  git pull --rebase")
}

func (g purgedLFS) refuseWrite(p lfspointer.Pointer) error {
	if !g.past.TookLFS(p.OID) {
		return nil
	}
	// Only the commits show how the clone is to be recovered.
	return refusal.New(gitshelf.ErrRefused, "an admin purged LFS object %.12s from %s, and it cannot come back", p.OID, g.project.Name).
		Fix("push once without LFS, which is refused with the commands that recover this clone:\n  git push --no-verify origin HEAD")
}

// undoIfOvertaken follows an upload, during which a purge may have come and gone.
func (g purgedLFS) undoIfOvertaken(ctx context.Context, p lfspointer.Pointer) error {
	ctx, s := context.WithoutCancel(ctx), g.service
	project, err := s.Journal.Project(ctx, g.project.UID)
	if err == nil {
		g, err = s.purgedLFS(ctx, project)
	}
	if err != nil || !g.past.TookLFS(p.OID) {
		return err
	}
	return errors.Join(g.refuseWrite(p), s.LFS.Erase(ctx, project.UID, p.OID))
}
