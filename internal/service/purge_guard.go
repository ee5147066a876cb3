package service

import (
	"context"
	"errors"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/purged"
)

var errHistoryReplaced = refusal.New(gitshelf.ErrUnavailable, "the project's history was rewritten during the push").
	Fix("push again; if this clone has the old history, that names the commands that recover it")

// overtaken replaces the failure of a push if a purge has come since it began.
func (s *Service) overtaken(ctx context.Context, began journal.Project, err error) error {
	if err == nil || errors.Is(err, errUnknownOutcome) {
		return err
	}
	if now, readErr := s.journal.Project(ctx, began.UID); readErr == nil && now.Epoch != began.Epoch {
		return errHistoryReplaced
	}
	return err
}

// purgedLFS refuses the objects that a project's purges erased, or have yet to delete.
type purgedLFS struct {
	service *Service
	project journal.Project
	past    purged.Past
}

func (s *Service) purgedLFS(ctx context.Context, project journal.Project) (purgedLFS, error) {
	past, err := s.receiver.Pasts.Of(ctx, s.journal, project)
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
	project, err := s.journal.Project(ctx, g.project.UID)
	if err == nil {
		g, err = s.purgedLFS(ctx, project)
	}
	if err != nil || !g.past.TookLFS(p.OID) {
		return err
	}
	return errors.Join(g.refuseWrite(p), s.receiver.LFS.Erase(ctx, project.UID, p.OID))
}
