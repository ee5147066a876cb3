// Package saves keeps the work that sandboxes save as they run.
//
// A save is a row, and a chain of sealed blobs whose content the server never reads. It is
// no part of the project's repository: only its own demand and those who manage the
// project's demands can get it. The sweep deletes the blobs that no row names any more.
package saves

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/quota"
)

// DefaultKeep outlasts a slow review.
const DefaultKeep = 30 * 24 * time.Hour

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Demands
		journal.AttentionItems
		journal.Saves
	}
	Access    *access.Checker
	Writes    *write.Engine
	Authority *auth.Authority
	Blobs     blob.Store
	Quota     quota.Meter
	// Keep is how long a save is kept after its sandbox last touched it.
	Keep time.Duration
	Now  func() time.Time
	Log  *slog.Logger
}

// idPattern is for a save's id and version, and a sandbox's uid.
var idPattern = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// open lets in a demand's token, which the caller holds to that demand's saves.
func (s *Service) open(ctx context.Context, call access.Call, name string) (journal.Project, error) {
	if call.IsDemand() {
		return s.Access.Open(ctx, call, name, auth.ReadProject)
	}
	return s.Access.Open(ctx, call, name, auth.ManageDemands)
}

// List lists the saves that the caller may get, oldest first.
func (s *Service) List(ctx context.Context, call access.Call, name string, filter gitshelf.SaveFilter) (saves []gitshelf.Save, _ error) {
	project, err := s.open(ctx, call, name)
	switch {
	case err != nil:
		return nil, err
	case filter.Demand != "" && input.CheckDemandID(filter.Demand) != nil, filter.SandboxUID != "" && !idPattern.MatchString(filter.SandboxUID):
		return nil, nil
	}
	rows, err := s.Journal.Saves(ctx, project.UID, filter)
	for _, row := range rows {
		if mayGet(call, row) {
			row.Project = project.Name
			saves = append(saves, row.Save)
		}
	}
	return saves, err
}

func mayGet(call access.Call, row journal.Save) bool {
	return !call.IsDemand() || strings.EqualFold(row.Demand, call.Actor.Demand)
}

func (s *Service) find(ctx context.Context, call access.Call, project journal.Project, id string) (journal.Save, error) {
	row, err := journal.Save{}, journal.ErrNotFound
	if idPattern.MatchString(id) {
		row, err = s.Journal.Save(ctx, project.UID, id)
	}
	if errors.Is(err, journal.ErrNotFound) || err == nil && !mayGet(call, row) {
		return journal.Save{}, refusal.New(gitshelf.ErrNotFound, "%s has no save %.80q that this token may get", project.Name, id).
			Fix("it may have expired; an admin sees them all with: gitshelf workspace saves --project %s", project.Name)
	}
	return row, err
}

// Content returns the size of a save's content, and a function that writes it. With a version, it
// refuses a save that has another by now.
func (s *Service) Content(ctx context.Context, call access.Call, name, id, version string) (size int64, send func(io.Writer) error, _ error) {
	project, err := s.open(ctx, call, name)
	if err != nil {
		return 0, nil, err
	}
	row, err := s.find(ctx, call, project, id)
	if err != nil {
		return 0, nil, err
	}
	if version != "" && version != row.Version {
		return 0, nil, refusal.New(gitshelf.ErrConflict, "sandbox %s has saved again meanwhile", row.Sandbox).Fix("try again")
	}
	for _, part := range row.Parts {
		size += part.Size
	}
	return size, func(w io.Writer) error {
		for _, part := range row.Parts {
			if err := s.sendPart(ctx, part, w); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (s *Service) sendPart(ctx context.Context, part journal.SavePart, w io.Writer) error {
	sealer, err := s.Authority.SaveSealer(ctx)
	if err != nil {
		return err
	}
	sealed, err := s.Blobs.Open(ctx, part.BlobKey)
	if err != nil {
		return err
	}
	defer func() { _ = sealed.Close() }() // the copy reports a short read
	_, err = io.Copy(w, sealer.OpenStream(part.BlobKey, sealed, part.Size))
	return err
}

// Delete gives a save up.
func (s *Service) Delete(ctx context.Context, call access.Call, name, id string) error {
	project, err := s.Access.Open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return err
	}
	for err = journal.ErrMoved; errors.Is(err, journal.ErrMoved); {
		var row journal.Save
		if row, err = s.find(ctx, call, project, id); err == nil {
			err = s.Journal.DeleteSave(ctx, row)
		}
	}
	if err != nil {
		return err
	}
	_, err = s.Writes.Commit(ctx, write.Request{Project: project, Decide: func(a *write.Attempt) error { return a.SetAlerts(ctx, unclaimedOwner(id), nil) }})
	return err
}
