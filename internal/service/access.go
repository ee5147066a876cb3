package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Call is who asks.
type Call struct {
	auth.Caller
	IdempotencyKey string
	// Began, unless zero, is when the request came for which alone the caller was authenticated.
	Began time.Time
}

// rowLife is how long a request may take the project's row from its token's
// check. That of one whose body was slow to arrive is read again.
const rowLife = 10 * time.Millisecond

func (s *Service) permit(ctx context.Context, call Call, action auth.Action, target auth.Target) error {
	return s.config.Authority.Permit(ctx, call.Caller, action, target)
}

// stillPermitted refuses a caller who has lost the credential or the
// membership that an operation began with.
func (s *Service) stillPermitted(ctx context.Context, call Call, action auth.Action, project journal.Project) error {
	if err := s.config.Authority.Recheck(ctx, call.Caller); err != nil {
		return err
	}
	return s.permit(ctx, call, action, auth.Target{Name: project.Name, UID: project.UID})
}

// open finds a live project for a caller who may take the action on it.
func (s *Service) open(ctx context.Context, call Call, name string, action auth.Action) (journal.Project, error) {
	name = strings.ToLower(name)
	project, err := journal.Project{}, journal.ErrNotFound
	invalid := checkProjectName(name)
	if invalid == nil && call.ProjectRow.Name == name && time.Since(call.Began) < rowLife {
		project, err = call.ProjectRow, nil
	} else if invalid == nil {
		project, err = s.journal.LiveProject(ctx, name)
	}
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return project, err
	}
	// Before saying that it is missing, which not every caller may learn.
	if denied := s.permit(ctx, call, action, auth.Target{Name: name, UID: project.UID}); denied != nil {
		return journal.Project{}, denied
	}
	switch {
	case invalid != nil:
		return project, refusal.New(gitshelf.ErrNotFound, "there is no project %.150q", name).Fix("name it as org/name; gitshelf project list shows them")
	case err != nil:
		return project, errNoProject(name)
	}
	return project, nil
}

func errNoProject(name string) error {
	return refusal.New(gitshelf.ErrNotFound, "there is no project %s", name).
		Fix("check the name with gitshelf project list, or make it: gitshelf project create %s", name)
}

// Authorize refuses a caller who may not take the action on the project, so
// that a transport need not read a request that it will refuse.
func (s *Service) Authorize(ctx context.Context, call Call, name string, action auth.Action) error {
	_, err := s.open(ctx, call, name, action)
	return err
}
