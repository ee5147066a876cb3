package service

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Usage returns what a project stores, and its limit.
func (s *Service) Usage(ctx context.Context, call Call, name string) (gitshelf.Usage, error) {
	project, err := s.open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return gitshelf.Usage{}, err
	}
	return s.upkeep.meter.Usage(ctx, project.Project)
}

// SetQuota gives a project a limit of its own, which may be below what it stores.
func (s *Service) SetQuota(ctx context.Context, call Call, name string, quota gitshelf.Quota) (gitshelf.Project, error) {
	project, err := s.open(ctx, call, name, auth.ManageServer)
	if err != nil {
		return gitshelf.Project{}, err
	}
	if quota < gitshelf.QuotaNone {
		return gitshelf.Project{}, refusal.Invalid("%d is no quota", quota).Fix("give a number of bytes, -1 for no limit, or 0 for the server's default")
	}
	_, err = s.commit(ctx, write{call: call, action: auth.ManageServer, project: project, decide: func(a *attempt) error {
		if a.Project.Quota != quota {
			a.Project.Quota = quota
			a.EmitProject(gitshelf.EventProjectUpdated)
		}
		return nil
	}})
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.Project(ctx, call, name)
}

// admitBytes refuses a pack over the quota before it goes to the blob store.
func (s *Service) admitBytes(ctx context.Context, project journal.Project, size int64) error {
	return s.upkeep.meter.Admit(ctx, project.Project, size)
}

// checkQuota refuses a write whose packs have no room, under the quota or on the
// disk. The append's compare-and-swap keeps two writes from taking the same room.
func (s *Service) checkQuota(ctx context.Context, a *attempt) error {
	size := group{a}.packBytes()
	if size == 0 || onlyTakesBack(a.Events, size) {
		return nil
	}
	if a.Project.Seq == 0 || s.upkeep.meter.Limit(a.Project.Project) == 0 {
		return s.config.Reserve.Admit()
	}
	stored, err := s.journal.Project(ctx, a.Project.UID)
	if isPurge := stored.Epoch != a.Project.Epoch; err != nil || isPurge {
		return err
	}
	return s.admitBytes(ctx, a.Project, a.ahead.packBytes()+size)
}

// onlyTakesBack reports whether a write reverts a demand, or is a small one that
// deletes files or dismisses a conflict and does no more.
func onlyTakesBack(events []gitshelf.Event, size int64) bool {
	takesBack := false
	for _, event := range events {
		switch {
		case event.Reverts != "":
			return true
		case event.Truncated || slices.ContainsFunc(event.Paths, func(p gitshelf.PathChange) bool { return p.Change != gitshelf.ChangeDeleted }):
			return false
		}
		takesBack = takesBack || len(event.Paths) > 0 || event.Type == gitshelf.EventAttentionResolved
	}
	return takesBack && size <= journal.MaxInlinePack
}
