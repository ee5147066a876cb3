package service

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
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// LFSReader is one project's large files, for a caller who may read them.
type LFSReader struct {
	store   lfs.Store
	project gitshelf.Project
	purged  purgedLFS
}

// LFSWriter is the same for a caller who may also add to them.
type LFSWriter struct {
	LFSReader
	maxBytes int64
}

// ReadLFS authorizes one request's reads of large files.
func (s *Service) ReadLFS(ctx context.Context, call Call, name string) (LFSReader, error) {
	return s.openLFS(ctx, call, name, auth.ReadProject)
}

// WriteLFS authorizes one request's uploads of large files.
func (s *Service) WriteLFS(ctx context.Context, call Call, name string) (LFSWriter, error) {
	reader, err := s.openLFS(ctx, call, name, auth.WriteProject)
	return LFSWriter{LFSReader: reader, maxBytes: s.config.Limits.LFSObjectBytes}, err
}

func (s *Service) openLFS(ctx context.Context, call Call, name string, action auth.Action) (LFSReader, error) {
	project, err := s.open(ctx, call, name, action)
	if err != nil {
		return LFSReader{}, err
	}
	purged, err := s.purgedLFS(ctx, project)
	return LFSReader{store: s.receiver.LFS, project: project.Project, purged: purged}, err
}

// Require refuses an object that the project does not hold.
func (r LFSReader) Require(ctx context.Context, p lfspointer.Pointer) error {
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
func (r LFSReader) Open(ctx context.Context, p lfspointer.Pointer) (io.ReadSeekCloser, error) {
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
func (r LFSReader) Presign(ctx context.Context, p lfspointer.Pointer, ttl time.Duration) (string, error) {
	presigner, ok := r.store.Blobs.(blob.Presigner)
	if !ok || p.Size == 0 {
		return "", nil
	}
	return presigner.Presign(ctx, lfs.Key(r.project.UID, p), ttl)
}

func (r LFSReader) missing(p lfspointer.Pointer) error {
	return refusal.New(gitshelf.ErrNotFound, "%s has no LFS object %s of %d bytes", r.project.Name, p.OID, p.Size).
		Fix("in a clone that has the file, run: git lfs push --object-id origin %s", p.OID)
}

// Wants reports whether an object has yet to be uploaded, and refuses one that
// may not be.
func (w LFSWriter) Wants(ctx context.Context, p lfspointer.Pointer) (bool, error) {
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
func (w LFSWriter) AdmitAll(ctx context.Context, wanted []lfspointer.Pointer) error {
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
func (w LFSWriter) Put(ctx context.Context, p lfspointer.Pointer, content io.Reader) error {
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

func (w LFSWriter) admit(p lfspointer.Pointer) error {
	if p.Size <= w.maxBytes {
		return lfs.Check(p)
	}
	return refusal.New(gitshelf.ErrTooLarge, "LFS object %.64s has %d bytes, over the limit of %s", p.OID, p.Size, humanize.IBytes(uint64(w.maxBytes))).
		Fix("take the file out of your commits (git lfs ls-files --all --long names it), or start the server with a higher --max-lfs-size")
}
