package saves

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// maxSavesOfToken bounds what a token can store, even one that may only read. A sandbox needs one.
	maxSavesOfToken = 8
	minKeyBytes     = 20
)

var errOutOfStep = refusal.New(gitshelf.ErrConflict, "the save is not at the version that this part follows").Fix("send all of it again")

// Put changes a sandbox's save, or begins it. part has size bytes.
//
// A lapsed token may go on with a save that its grant last wrote, as it would otherwise lose
// work whenever its renewer is away. The sandbox's key keeps a leaked old token from doing so.
func (s *Service) Put(ctx context.Context, call access.Call, name, id string, request wire.SaveRequest, part io.Reader, size int64) (gitshelf.Save, error) {
	project, err := s.Access.Open(ctx, call, name, auth.SaveWork)
	if err == nil {
		err = checkRequest(call.Actor.Demand, id, request, size)
	}
	if err != nil {
		return gitshelf.Save{}, err
	}
	row, err := s.rowFor(ctx, call, project, id, request, size)
	if err != nil {
		return gitshelf.Save{}, err
	}
	superseded, err := s.superseded(ctx, row, request.Supersedes)
	if err != nil {
		return gitshelf.Save{}, err
	}
	now := s.Now()
	row.Token, row.ExpiresAt, row.Final, row.Parked = call.Actor.Token, now.Add(s.Keep), request.Final, request.Parked
	if request.Version != "" {
		if err := s.addPart(ctx, project, &row, request.Follows, superseded, part, size); err != nil {
			return gitshelf.Save{}, err
		}
		row.Version, row.HoldsWork, row.LeftOut = request.Version, request.HoldsWork, cleanLeftOut(request.LeftOut)
		row.SavedAt = now.Add(-time.Duration(request.AgeMillis) * time.Millisecond)
	}
	switch err := s.Journal.PutSave(ctx, row); {
	case errors.Is(err, journal.ErrMoved):
		return gitshelf.Save{}, errOutOfStep
	case err != nil:
		return gitshelf.Save{}, err
	}
	return row.Save, s.drop(ctx, superseded)
}

func checkRequest(demand, id string, r wire.SaveRequest, size int64) error {
	const maxAge = 24 * time.Hour
	switch {
	case !idPattern.MatchString(id), !idPattern.MatchString(r.SandboxUID), r.Sandbox == "", len(r.Key) < minKeyBytes,
		r.Version != "" && !idPattern.MatchString(r.Version), r.AgeMillis < 0, r.AgeMillis > maxAge.Milliseconds(), size < 0,
		r.Parked != "" && (len(r.Parked) > wire.MaxLeftOutBytes || !strings.HasPrefix(r.Parked, wire.ParkedRefsOf(demand))),
		r.Version == "" && (size > 0 || r.Final || len(r.Supersedes) > 0), r.Version != "" && r.Follows == "" && size == 0:
		return refusal.Invalid("the request is not one that gitshelf-sandbox makes").Fix("let the sandbox save its own work")
	}
	return input.CheckLabel("sandbox", r.Sandbox)
}

// rowFor returns the row as it is, or a new one, if the caller may write it.
func (s *Service) rowFor(ctx context.Context, call access.Call, project journal.Project, id string, r wire.SaveRequest, size int64) (journal.Save, error) {
	keyHash := fmt.Sprintf("%x", sha256.Sum256([]byte(r.Key)))
	row, err := s.Journal.Save(ctx, project.UID, id)
	isNew := errors.Is(err, journal.ErrNotFound)
	switch lapse := call.Lapse; {
	case err != nil && !isNew:
		return row, err
	// A closed demand's sandbox saves once more.
	case lapse != nil && (row.Token != call.Actor.Token || row.KeyHash != keyHash || size > 0 && !lapse.ClosedAt.IsZero() && row.ChangedAt.After(lapse.ClosedAt)):
		return row, lapse.Refusal
	case !isNew && (row.KeyHash != keyHash || !mayGet(call, row)):
		return row, refusal.New(gitshelf.ErrForbidden, "the save %s is another sandbox's", id).Fix("let each sandbox save its own work")
	case r.Follows != "" && r.Follows != row.Version:
		return row, errOutOfStep
	case !isNew:
		return row, nil
	}
	others, err := s.Journal.Saves(ctx, project.UID, gitshelf.SaveFilter{Demand: call.Actor.Demand})
	if len(slices.DeleteFunc(others, func(other journal.Save) bool { return other.Token != call.Actor.Token })) >= maxSavesOfToken {
		return row, refusal.New(gitshelf.ErrRefused, "this token has begun %d saves", maxSavesOfToken).Fix("give each sandbox a token of its own")
	}
	return journal.Save{ProjectUID: project.UID, KeyHash: keyHash, Save: gitshelf.Save{
		ID: id, Demand: call.Actor.Demand, Sandbox: r.Sandbox, SandboxUID: r.SandboxUID, StartedAt: s.Now(),
	}}, err
}

func (s *Service) superseded(ctx context.Context, by journal.Save, named []wire.SaveVersion) ([]journal.Save, error) {
	if len(named) == 0 {
		return nil, nil
	}
	rows, err := s.Journal.Saves(ctx, by.ProjectUID, gitshelf.SaveFilter{Demand: by.Demand, SandboxUID: by.SandboxUID})
	return slices.DeleteFunc(rows, func(row journal.Save) bool {
		return row.ID == by.ID || !slices.Contains(named, wire.SaveVersion{ID: row.ID, Version: row.Version})
	}), err
}

// drop spares a row that has changed since it was read.
func (s *Service) drop(ctx context.Context, rows []journal.Save) error {
	for _, row := range rows {
		if err := s.Journal.DeleteSave(ctx, row); err != nil && !errors.Is(err, journal.ErrMoved) {
			return err
		}
	}
	return nil
}

// addPart stores the blob. Only what the project gains counts against its quota, so a
// sandbox can always replace a save with a smaller one.
func (s *Service) addPart(
	ctx context.Context, project journal.Project, row *journal.Save, follows string, superseded []journal.Save, content io.Reader, size int64,
) error {
	if size == 0 {
		return nil
	}
	sealer, err := s.Authority.SaveSealer(ctx)
	if err != nil {
		return err
	}
	key := blob.SavesPrefix(project.UID) + rand.Text()
	sealed, sealedSize := sealer.SealStream(key, content, size)
	freed := int64(0)
	for _, earlier := range superseded {
		freed += earlier.Bytes
	}
	if follows == "" {
		freed, row.Bytes, row.Parts = freed+row.Bytes, 0, nil
	}
	if size > wire.MaxSaveBytes-row.Bytes || len(row.Parts) >= wire.MaxSaveParts {
		return refusal.New(gitshelf.ErrTooLarge, "a save holds %s in %d parts at most", humanize.IBytes(wire.MaxSaveBytes), wire.MaxSaveParts).
			Fix("have git ignore the large files, or publish them")
	}
	// The disk needs room for the part even if the project shrinks.
	if err := s.Quota.Reserve.Admit(); err != nil {
		return err
	}
	if err := s.Quota.Admit(ctx, project.Project, sealedSize-freed); err != nil {
		return err
	}
	if err := s.Blobs.Put(ctx, key, sealed, sealedSize); err != nil {
		return err
	}
	row.Parts = append(row.Parts, journal.SavePart{BlobKey: key, Size: size, SealedSize: sealedSize})
	row.Bytes, row.ChangedAt = row.Bytes+sealedSize, s.Now()
	return nil
}

func cleanLeftOut(names []string) (kept []string) {
	for _, name := range names[:min(len(names), wire.MaxLeftOut)] {
		kept = append(kept, clip.Bytes(strings.Join(strings.Fields(name), " "), wire.MaxLeftOutBytes))
	}
	return kept
}
