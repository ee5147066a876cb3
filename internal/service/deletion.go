package service

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// DeleteProject frees the name and stops the tokens. The journal keeps the rest.
func (s *Service) DeleteProject(ctx context.Context, call Call, name string) error {
	project, err := s.open(ctx, call, name, auth.ManageProject)
	if err != nil {
		return err
	}
	_, err = s.commit(ctx, write{call: call, action: auth.ManageProject, project: project, decide: func(a *attempt) error {
		a.Project.DeletedAt = a.Now
		a.EmitProject(gitshelf.EventProjectDeleted)
		return nil
	}})
	if err != nil {
		return err
	}
	if err := s.copies.Drop(ctx, project.UID); err != nil {
		s.config.Log.Warn("could not remove a deleted project's copy", "project", project.Name, "cause", err)
	}
	return nil
}

// UndeleteProject restores the project of that name that was deleted last,
// under the name as, if one is given.
func (s *Service) UndeleteProject(ctx context.Context, call Call, name, as string) (gitshelf.Project, error) {
	name, as = strings.ToLower(name), strings.ToLower(cmp.Or(as, name))
	for _, target := range []string{name, as} {
		if err := s.permit(ctx, call, auth.ManageOrg, auth.Target{Name: target}); err != nil {
			return gitshelf.Project{}, err
		}
	}
	if err := cmp.Or(checkProjectName(name), checkProjectName(as)); err != nil {
		return gitshelf.Project{}, err
	}
	key := idempotent(call, "undelete "+name, as)
	events, err := s.earlierResult(ctx, key)
	if err == nil && events == nil {
		events, err = s.undelete(ctx, call, name, as, key)
	}
	if errors.Is(err, journal.ErrNameTaken) {
		err = refusal.New(gitshelf.ErrConflict, "another project is now named %s", as).
			Fix("restore this one under a free name: gitshelf project undelete %s --as %s-restored", name, as)
	}
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.view(*events[0].Project), nil
}

func (s *Service) undelete(ctx context.Context, call Call, name, as string, key idempotency) ([]gitshelf.Event, error) {
	gone := refusal.New(gitshelf.ErrNotFound, "no project named %s was deleted in the last %d days", name, gitshelf.UndeleteWindow/(24*time.Hour)).
		Fix("see what can be restored: gitshelf project list --deleted")
	project, err := s.journal.LastDeletedProject(ctx, name)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, gone
	}
	if err != nil {
		return nil, err
	}
	events, err := s.commit(ctx, write{call: call, action: auth.ManageOrg, project: project, onDeleted: true, idempotency: key, decide: func(a *attempt) error {
		if a.Project.DeletedAt.Before(a.Now.Add(-gitshelf.UndeleteWindow)) {
			return gone
		}
		a.Project.Name, a.Project.DeletedAt = as, time.Time{}
		a.EmitProject(gitshelf.EventProjectUndeleted)
		return nil
	}})
	if errors.Is(err, journal.ErrNotFound) {
		return nil, gone // a sweep came first
	}
	return events, err
}
